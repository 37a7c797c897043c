#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/privilege/confine.h"
#include "agent/system/state_dir.h"
#include "common/log.h"
#include "common/scan.h"

enum { NOBODY = 65534, PASSWD_BYTES = 16 << 20, LOCKED_BYTES = 64 << 20 };

/* A number, or a name in /etc/passwd: a static program cannot ask a directory service. */
static bool find_account(const char *name, struct user_account *account)
{
    struct blob file;
    struct error err;
    const char *digits = name;
    bool found = scan_number(&digits, '\0', &account->user);
    account->group = account->user;
    if (found || !file_read("/etc/passwd", PASSWD_BYTES, &file, &err))
        return found && account->user < UINT32_MAX;
    char *text = (char *)file.bytes;
    for (const char *line; !found && (line = scan_line(&text));)
        found = word_is(scan_word(&line, ':'), name) && (line = scan_past(line, ":")) &&
                scan_number(&line, ':', &account->user) && scan_number(&line, ':', &account->group);
    free(file.bytes);
    return found;
}

/* Returns what stands in the way, or null. */
static const char *become(struct user_account account, int root_fd)
{
    struct stat root;
    const uid_t user = (uid_t)account.user;
    const gid_t group = (gid_t)account.group;
    if (fstat(root_fd, &root) == 0 && !(root.st_mode & S_IXOTH) && root.st_uid != user)
        return "only its owner may enter the folder that `root` names";
    if (!state_dir_holds_only_state(AT_FDCWD))
        return "the state folder has other files in it";
    setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){LOCKED_BYTES, LOCKED_BYTES});
    close(open(STATE_GPU_LOCK, O_RDWR | O_CREAT | O_NOFOLLOW, 0600));
    return setgroups(0, NULL) == 0 && lchown(STATE_GPU_LOCK, user, group) == 0 &&
                   lchown(".", user, group) == 0 && setgid(group) == 0 && setuid(user) == 0
               ? NULL
               : strerror(errno);
}

bool confine_find_account(const char *user, struct user_account *account, struct error *err)
{
    if (geteuid() != 0)
        return true;
    if (user)
        return find_account(user, account) || FAIL(err, "give a name from /etc/passwd, or a number",
                                                   "there is no user \"%.64s\"", user);
    if (!find_account("picket-agent", account) && !find_account("nobody", account))
        *account = (struct user_account){NOBODY, NOBODY};
    return true;
}

bool confine_user(struct user_account account, bool named, int root_fd, struct error *err)
{
    const char *obstacle = geteuid() == 0 && account.user ? become(account, root_fd) : NULL;
    if (!obstacle)
        return true;
    error_set(err, "mend that, or set `user` to root", "cannot give up root: %s", obstacle);
    if (!named)
        log_warning(err);
    return !named;
}
