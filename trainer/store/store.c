#include "trainer/store/store.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "proto/window.h"
#include "trainer/frame.h"

enum { APPLICATION_ID = 0x50494B54 }; /* "PIKT" */

/* The database's version is the number of these that have run. Add one; never edit one that has
 * been released. Times are Unix milliseconds, and a model's ID is NULL for the built-in detector.
 */
static const char *const migrations[] = {
    "CREATE TABLE nodes ("
    "  id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, last_seen_ms INTEGER,"
    "  interval_ms INTEGER, state TEXT, score REAL, model INTEGER, kernel TEXT, problem TEXT,"
    "  stream INTEGER, twin_ms INTEGER," /* the newest report's; when an earlier one last spoke */
    "  grp TEXT NOT NULL DEFAULT '', reports INTEGER NOT NULL DEFAULT 0,"
    "  training_samples INTEGER NOT NULL DEFAULT 0);" /* in its present group and interval */
    "CREATE TABLE streams ("
    "  node INTEGER NOT NULL, stream INTEGER NOT NULL, sequence INTEGER NOT NULL,"
    "  dropped INTEGER NOT NULL, PRIMARY KEY (node, stream)) WITHOUT ROWID;"
    "CREATE TABLE schemas (id INTEGER PRIMARY KEY, metrics INTEGER NOT NULL, names BLOB NOT NULL);"
    "CREATE TABLE summaries ("
    "  node INTEGER NOT NULL, schema INTEGER NOT NULL, start_ms INTEGER NOT NULL,"
    "  end_ms INTEGER NOT NULL, samples INTEGER NOT NULL, max_score REAL,"
    "  mean BLOB NOT NULL, min BLOB NOT NULL, max BLOB NOT NULL);"
    "CREATE INDEX summaries_by_node ON summaries (node, start_ms);"
    "CREATE TABLE training ("
    "  id INTEGER PRIMARY KEY, node INTEGER NOT NULL, schema INTEGER NOT NULL,"
    "  interval_ms INTEGER NOT NULL, received_ms INTEGER NOT NULL, start_ms INTEGER NOT NULL,"
    "  samples INTEGER NOT NULL, grp TEXT NOT NULL, frame BLOB NOT NULL);"
    "CREATE INDEX training_by_node ON training (node, interval_ms, start_ms);"
    "CREATE TABLE alerts ("
    "  id INTEGER PRIMARY KEY AUTOINCREMENT, node INTEGER NOT NULL, stream INTEGER NOT NULL,"
    "  finding INTEGER NOT NULL, kind TEXT NOT NULL, severity TEXT NOT NULL,"
    "  start_ms INTEGER NOT NULL, end_ms INTEGER, score REAL, threshold REAL, model INTEGER,"
    "  kernel TEXT, metrics TEXT NOT NULL, message TEXT NOT NULL, schema INTEGER NOT NULL,"
    "  frame BLOB, device TEXT, blame TEXT, job TEXT, remedy TEXT, count INTEGER,"
    "  UNIQUE (node, stream, finding));"
    "CREATE TABLE models ("
    "  version INTEGER PRIMARY KEY, id INTEGER NOT NULL, published_ms INTEGER NOT NULL,"
    "  origin TEXT NOT NULL, samples INTEGER NOT NULL, metrics INTEGER NOT NULL,"
    "  interval_ms INTEGER NOT NULL, withdrawn INTEGER NOT NULL DEFAULT 0,"
    "  grp TEXT NOT NULL, part BLOB, signature BLOB);"
    "CREATE TABLE baselines ("
    "  version INTEGER NOT NULL, node TEXT NOT NULL, part BLOB, signature BLOB,"
    "  PRIMARY KEY (version, node));"
    "CREATE VIEW current_model AS"
    "  SELECT * FROM models WHERE version IN"
    "  (SELECT max(version) FROM models WHERE NOT withdrawn GROUP BY grp);",
};
enum { VERSION = sizeof migrations / sizeof *migrations };

static int64_t pragma(struct sql *sql, const char *text)
{
    return sql_first_int(sql, sql_query(sql, text, NULL));
}

static bool migrate(struct sql *sql, struct fault *why)
{
    sql_script(sql, "PRAGMA journal_mode = WAL; BEGIN IMMEDIATE");
    for (int64_t version = pragma(sql, "PRAGMA user_version"); version >= 0 && version < VERSION;
         version++) {
        char stamp[80];
        snprintf(stamp, sizeof stamp, "PRAGMA application_id = %d; PRAGMA user_version = %d",
                 APPLICATION_ID, (int)version + 1);
        sql_script(sql, migrations[version]);
        sql_script(sql, stamp);
    }
    return sql_commit(sql, why);
}

static bool prepare(struct store *store, bool fresh, struct fault *why)
{
    struct sql *sql = &store->sql;
    sql_script(sql, "PRAGMA synchronous = FULL"); /* an acknowledged report survives a power cut */
    const int64_t application = pragma(sql, "PRAGMA application_id");
    const int64_t version = pragma(sql, "PRAGMA user_version");
    if (!sql_check(sql, why))
        return false;
    if (!fresh && application != APPLICATION_ID)
        return FAIL(why, "restore it from a backup", "%.300s is not a Picket database",
                    store->path.text);
    if (version > VERSION)
        return FAIL(why, "upgrade Picket",
                    "%.300s has version %lld, and this program reads up to %d", store->path.text,
                    (long long)version, VERSION);
    return version == VERSION || migrate(sql, why);
}

static bool open_store(struct store *store, const char *dir, bool fresh, struct fault *why)
{
    store->dir = dir;
    store->path = path_join(dir, STORE_FILE);
    store->sql.db = NULL;
    if (!fresh && access(store->path.text, R_OK) != 0)
        return errno == ENOENT ? FAIL(why, "make one with `picket init DIR`",
                                      "%.300s is not a trainer's folder", dir)
                               : FAIL_FILE(why, "read", store->path.text);
    const int flags = SQLITE_OPEN_READWRITE | (fresh ? SQLITE_OPEN_CREATE : 0);
    if (sql_open(&store->sql, store->path.text, store->path.text, flags, why) &&
        prepare(store, fresh, why))
        return true;
    store_close(store);
    return false;
}

bool store_create(struct store *store, const char *dir, struct fault *why)
{
    return open_store(store, dir, true, why);
}

bool store_open(struct store *store, const char *dir, struct fault *why)
{
    return open_store(store, dir, false, why);
}

void store_close(struct store *store)
{
    sql_close(&store->sql);
}

bool store_unpack_window(struct slice frame, size_t metrics, picket_Window *window,
                         struct blob *raw, struct fault *why)
{
    *window = (picket_Window){0};
    if (frame_unpack(frame, WIRE_MAX_REPORT, picket_Window_fields, window, raw, why) &&
        window_check(window, metrics, why))
        return true;
    why->remedy = "restore the database from a backup";
    return FAIL_IN(why, "a stored window is damaged");
}
