#include "trainer/store/journal.h"

#include <pwd.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "common/log.h"
#include "common/text.h"

bool journal_commit(struct store *store, int64_t now_ms, struct error *err, const char *format, ...)
{
    char what[600], user[200];
    va_list args;
    va_start(args, format);
    vsnprintf(what, sizeof what, format, args);
    va_end(args);
    text_defang(what);
    const struct passwd *account = store->who ? NULL : getpwuid(getuid());
    snprintf(user, sizeof user, "%s (uid %d), at the shell", account ? account->pw_name : "a user",
             (int)getuid());
    SQL_RUN(&store->sql, "INSERT INTO journal VALUES (NULL, ?, ?, ?)", SQL_INT(now_ms),
            SQL_TEXT(store->who ? store->who : user), SQL_TEXT(what));
    const bool ok = sql_commit(&store->sql, err);
    if (ok && store->who)
        log_line("%s: %s", store->who, what);
    return ok;
}
