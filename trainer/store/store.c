#include "trainer/store/store.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "proto/window.h"
#include "trainer/store/schema.h"
#include "trainer/util/frame.h"

enum { APPLICATION_ID = 0x50494B54 }; /* "PIKT" */

static int64_t pragma(struct sql *sql, const char *text)
{
    return sql_first_int(sql, sql_query(sql, text, NULL));
}

static void stamp_version(struct sql *sql)
{
    char stamp[80];
    snprintf(stamp, sizeof stamp, "PRAGMA application_id = %d; PRAGMA user_version = %d",
             APPLICATION_ID, SCHEMA_VERSION);
    sql_script(sql, stamp);
}

static bool create_tables(struct sql *sql, struct error *err)
{
    sql_script(sql, "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; BEGIN IMMEDIATE");
    sql_script(sql, schema_script);
    stamp_version(sql);
    return sql_commit(sql, err);
}

/* The version is read again under the lock, since another process may have been quicker. */
static bool migrate(struct sql *sql, struct error *err)
{
    sql_begin(sql);
    const int64_t found = pragma(sql, "PRAGMA user_version");
    if (found >= SCHEMA_FIRST_RELEASED && found < SCHEMA_VERSION) {
        for (int64_t version = found; version < SCHEMA_VERSION; version++)
            sql_script(sql, schema_migrations[version]);
        stamp_version(sql);
    }
    return sql_commit(sql, err) || FAIL_IN(err, "cannot migrate the database");
}

static bool check_version(struct store *store, struct error *err)
{
    struct sql *sql = &store->sql;
    const int64_t application = pragma(sql, "PRAGMA application_id");
    const int64_t version = pragma(sql, "PRAGMA user_version");
    if (!sql_check(sql, err))
        return false;
    if (application != APPLICATION_ID)
        return FAIL(err, "restore it from a backup", "%.300s is not a Picket database",
                    store->path.text);
    if (version > SCHEMA_VERSION)
        return FAIL(err, "upgrade Picket",
                    "%.300s has version %lld, and this program reads up to %d", store->path.text,
                    (long long)version, SCHEMA_VERSION);
    if (version < SCHEMA_FIRST_RELEASED)
        return FAIL(err, "make a new folder with `picket init DIR`",
                    "%.300s has version %lld, from before the first release", store->path.text,
                    (long long)version);
    sql_script(sql, "PRAGMA journal_mode = WAL"); /* a backup lacks it */
    return sql_check(sql, err) && (version == SCHEMA_VERSION || migrate(sql, err));
}

static bool prepare(struct store *store, bool fresh, struct error *err)
{
    struct sql *sql = &store->sql;
    sql_script(sql, "PRAGMA synchronous = FULL"); /* an acknowledged report survives a power cut */
    sql_script(sql, "PRAGMA journal_size_limit = 33554432");
    return fresh ? create_tables(sql, err) : check_version(store, err);
}

static bool open_store(struct store *store, const char *dir, bool fresh, struct error *err)
{
    store->dir = dir;
    store->who = NULL;
    store->path = path_join(dir, STORE_FILE);
    store->sql.db = NULL;
    if (!fresh && access(store->path.text, R_OK) != 0)
        return errno == ENOENT ? FAIL(err, "make one with `picket init DIR`",
                                      "%.300s is not a trainer's folder", dir)
                               : FAIL_FILE(err, "read", store->path.text);
    const int flags = SQLITE_OPEN_READWRITE | (fresh ? SQLITE_OPEN_CREATE : 0);
    if (sql_open(&store->sql, store->path.text, store->path.text, flags, err) &&
        prepare(store, fresh, err))
        return true;
    store_close(store);
    return false;
}

bool store_create(struct store *store, const char *dir, struct error *err)
{
    return open_store(store, dir, true, err);
}

bool store_open(struct store *store, const char *dir, struct error *err)
{
    return open_store(store, dir, false, err);
}

bool store_create_in_memory(struct store *store, struct error *err)
{
    *store = (struct store){.dir = "", .path = {":memory:"}};
    return sql_open(&store->sql, store->path.text, store->path.text, SQLITE_OPEN_READWRITE, err) &&
           create_tables(&store->sql, err);
}

void store_close(struct store *store)
{
    sql_close(&store->sql);
}

void store_tune_for_writing(struct store *store)
{
    sql_script(&store->sql, "PRAGMA cache_size = -65536; PRAGMA wal_autocheckpoint = 8000");
}

bool store_copy(struct store *store, const char *to, struct error *err)
{
    const struct path path = path_join(to, STORE_FILE);
    struct store copy;
    SQL_RUN(&store->sql, "VACUUM INTO ?", SQL_TEXT(path.text));
    if (!sql_check(&store->sql, err) || !store_open(&copy, to, err))
        return FAIL_IN(err, "the backup");
    const bool sound =
        sql_run(&copy.sql, "SELECT quick_check = 'ok' FROM pragma_quick_check", NULL);
    const bool ok = sql_check(&copy.sql, err) &&
                    (sound || FAIL(err, "check the disk", "the backup's database is damaged"));
    store_close(&copy);
    return ok;
}

bool store_unpack_window(struct slice frame, size_t metrics, picket_Window *window,
                         struct blob *raw, struct error *err)
{
    *window = (picket_Window){0};
    if (frame_unpack(frame, WIRE_MAX_REPORT, picket_Window_fields, window, raw, err) &&
        window_check(window, metrics, err))
        return true;
    err->remedy = "restore the database from a backup";
    return FAIL_IN(err, "a stored window is damaged");
}
