/* Removes what is too old, and then the oldest until the database fits its cap. It works in small
 * steps, so that reports go on meanwhile. Open alerts and the models in use always stay. */
#include <unistd.h>

#include "common/clock.h"
#include "trainer/forecast/failures.h"
#include "trainer/tasks/tasks.h"

enum { MODELS_KEPT = 5 };

#define YEAR_MS "31536000000"

/* Each takes the oldest few that came before ?1. The forecast needs failures for a year longer. */
#define SUMMARIES                                                                                  \
    "DELETE FROM summaries WHERE rowid IN (SELECT rowid FROM summaries ORDER BY rowid LIMIT 200)"  \
    " AND received_ms < ?1"
#define WINDOWS                                                                                    \
    "DELETE FROM training WHERE id IN (SELECT id FROM training ORDER BY id LIMIT 10) AND "         \
    "received_ms < ?1"
#define ALERTS                                                                                     \
    "DELETE FROM alerts WHERE id IN"                                                               \
    " (SELECT id FROM alerts WHERE end_ms < ?1 AND label IS NULL"                                  \
    "  AND (end_ms < ?1 - " YEAR_MS " OR NOT coalesce(" STORE_IS_FAILURE                           \
    ", 0)) ORDER BY end_ms LIMIT 20)"

#define RUNS "DELETE FROM runs WHERE rowid IN (SELECT rowid FROM runs WHERE end_ms < ?1 LIMIT 200)"

static bool remove_some(struct sql *sql, const char *statement, int64_t before_ms)
{
    SQL_RUN(sql, statement, SQL_INT(before_ms));
    const bool any = !sql->failed && sqlite3_changes(sql->db) > 0;
    if (any)
        usleep(1000);
    return any && !tasks_are_stopping();
}

static int64_t bytes_used(struct sql *sql)
{
    return sql_run(sql,
                   "SELECT (page_count - freelist_count) * page_size"
                   " FROM pragma_page_count, pragma_freelist_count, pragma_page_size",
                   NULL);
}

static bool remove_oldest(struct sql *sql)
{
    const bool window_first =
        sql_run(sql,
                "SELECT (SELECT received_ms FROM training ORDER BY id LIMIT 1) <"
                " (SELECT received_ms FROM summaries ORDER BY rowid LIMIT 1)",
                NULL);
    return (!window_first && remove_some(sql, SUMMARIES, INT64_MAX)) ||
           remove_some(sql, WINDOWS, INT64_MAX) || remove_some(sql, ALERTS, INT64_MAX);
}

/* A draft that is a day old was left by a crash. */
static void remove_old_models(struct sql *sql, int64_t now_ms)
{
    SQL_RUN(sql,
            "UPDATE models SET part = NULL WHERE signature NOT NULL AND length(part)"
            " AND version NOT IN (SELECT version FROM current_model)"
            " AND iif(stage = 'draft', published_ms < ?1, (SELECT count(*) FROM models later"
            "  WHERE later.grp = models.grp AND later.version > models.version"
            "  AND (models.withdrawn OR NOT later.withdrawn)) >= ?2)",
            SQL_INT(now_ms - DAY_MS), SQL_INT(MODELS_KEPT));
    sql_script(
        sql,
        "DELETE FROM segments WHERE version IN (SELECT version FROM models WHERE part IS NULL);"
        "DELETE FROM dropped WHERE version IN (SELECT version FROM models WHERE part IS NULL)");
    while (
        remove_some(sql,
                    "DELETE FROM baselines WHERE rowid IN (SELECT rowid FROM baselines"
                    " WHERE version IN (SELECT version FROM models WHERE part IS NULL) LIMIT ?1)",
                    20)) {
    }
}

bool task_retention(struct task *task, struct error *err)
{
    static const char *const statements[] = {SUMMARIES, WINDOWS, ALERTS, RUNS};
    const struct settings *settings = task->settings;
    struct sql *sql = &task->store.sql;
    /* A clock that steps forward must not age everything at once, so the time is the start's and
     * what has passed since. */
    static int64_t offset_ms;
    offset_ms = offset_ms ? offset_ms : clock_wall_ms() - clock_steady_ms();
    const int64_t steady_ms = clock_steady_ms() + offset_ms, wall_ms = clock_wall_ms();
    const int64_t now_ms = wall_ms < steady_ms ? wall_ms : steady_ms,
                  before_ms = now_ms - settings->keep_ms;
    for (size_t i = 0; i < sizeof statements / sizeof *statements; i++)
        while (remove_some(sql, statements[i], before_ms)) {
        }
    if (!task->last_ms || clock_steady_ms() - task->last_ms > 10 * MINUTE_MS) {
        task->last_ms = clock_steady_ms();
        remove_old_models(sql, now_ms);
        SQL_RUN(sql, "DELETE FROM pins WHERE end_ms < ?", SQL_INT(before_ms));
        SQL_RUN(sql,
                "DELETE FROM streams WHERE seen_ms < min(?1, ?2)"
                " AND stream != (SELECT stream FROM nodes WHERE id = node)",
                SQL_INT(before_ms), SQL_INT(now_ms - 30 * DAY_MS));
    }
    while (bytes_used(sql) > settings->max_bytes && remove_oldest(sql)) {
    }
    /* Free pages are used again, so the file only has to shrink if it is over the cap. */
    if (SQL_RUN(sql,
                "SELECT page_count * page_size > ? AND freelist_count > 0"
                " FROM pragma_page_count, pragma_freelist_count, pragma_page_size",
                SQL_INT(settings->max_bytes)))
        sql_script(sql, "PRAGMA incremental_vacuum(2000)");
    return bytes_used(sql) <= settings->max_bytes + settings->max_bytes / 8 ||
           FAIL(err, "raise max_size", "nodes, models and open alerts alone are over max_size");
}
