/* A new model's trial. A few canaries run it, and it goes to the rest only if they alert no more
 * than those do. */
#include <stdio.h>

#include "common/clock.h"
#include "common/log.h"
#include "trainer/tasks/tasks.h"

/* A trial that half the canaries have not ended after this many times its length has failed. */
enum { PATIENCE = 3 };

struct trial {
    int64_t version, model, began_ms, length_ms;
    char group[sizeof((picket_Report){0}).group];
};

static void choose_canaries(struct sql *sql, const struct trial *trial, int64_t wanted)
{
    SQL_RUN(
        sql,
        "UPDATE nodes SET canary = ?1 WHERE id IN (SELECT id FROM nodes WHERE grp = ?2 AND NOT "
        "silent"
        " ORDER BY state = 'ok' DESC, name IN (SELECT node FROM silences), random()"
        " LIMIT iif(?3, ?3, (SELECT max(3, min(count(*) / 20, 50)) FROM nodes WHERE grp = ?2)))",
        SQL_INT(trial->version), SQL_TEXT(trial->group), SQL_INT(wanted));
    SQL_RUN(sql, "UPDATE models SET published_ms = ? WHERE version = ?", SQL_INT(clock_wall_ms()),
            SQL_INT(trial->version));
}

/* `failure` is null if it has passed. */
static void end_trial(struct sql *sql, const struct trial *trial, const char *failure)
{
    SQL_RUN(
        sql,
        "UPDATE models SET stage = iif(?2 IS NULL, NULL, stage), withdrawn = ?2 NOT NULL, note = ?2"
        " WHERE version = ?1 AND NOT withdrawn",
        SQL_INT(trial->version), SQL_TEXT(failure));
    if (failure)
        log_line("warning: withdrew model version %lld: %s", (long long)trial->version, failure);
    else
        log_line("model version %lld has passed its trial, and goes to all",
                 (long long)trial->version);
}

#define ITS_ALERTS                                                                                 \
    " FROM nodes CROSS JOIN alerts ON alerts.node = nodes.id WHERE NOT drill AND canary = ?1 AND " \
    "alerts.model "                                                                                \
    "= ?2"                                                                                         \
    " AND start_ms >= ?3 - 300000 AND label IS NOT 'fault'"

/* One canary may simply be sick, so it takes two. */
static void judge(struct sql *sql, const struct trial *trial, int64_t canaries)
{
    const struct sql_value *values =
        SQL_VALUES(SQL_INT(trial->version), SQL_INT(trial->model), SQL_INT(trial->began_ms));
    const int64_t alerts = sql_run(sql, "SELECT count(*)" ITS_ALERTS, values),
                  alerting = sql_run(sql, "SELECT count(DISTINCT nodes.id)" ITS_ALERTS, values);
    const double usual =
        1e-6 *
        (double)SQL_RUN(
            sql,
            "SELECT 1e6 * avg((SELECT count(*) FROM alerts WHERE node = nodes.id AND start_ms >= ?3"
            " AND kind = 'anomaly')) FROM nodes WHERE grp = ?2 AND canary IS NOT ?1 AND NOT silent",
            SQL_INT(trial->version), SQL_TEXT(trial->group), SQL_INT(trial->began_ms));
    /* A canary hears of the model with a summary, and may have to warm up. */
    const int64_t end_ms = trial->began_ms + trial->length_ms;
    const int64_t finished =
        SQL_RUN(sql,
                "SELECT count(*) FROM nodes WHERE canary = ? AND model = ? AND last_seen_ms >= ?"
                " AND state != 'warming'",
                SQL_INT(trial->version), SQL_INT(trial->model), SQL_INT(end_ms));
    const int64_t hearing_ms = sql_run(sql, "SELECT hearing_ms FROM trainer", NULL);
    const double rate = (double)alerts / (double)canaries;
    char failure[160];
    snprintf(failure, sizeof failure,
             "its canaries raised %.2f alerts each, and the other nodes %.2f", rate, usual);
    if (sql->failed)
        return;
    if (alerting >= 2 && rate > 3 * usual + 0.1)
        end_trial(sql, trial, failure);
    else if (2 * finished > canaries)
        end_trial(sql, trial, NULL);
    else if (clock_wall_ms() >
             (end_ms > hearing_ms ? end_ms : hearing_ms) + (PATIENCE - 1) * trial->length_ms)
        end_trial(sql, trial, "too few of its canaries ran it to the end; see `picket nodes`");
}

bool task_rollout(struct task *task, struct error *err)
{
    struct sql *sql = &task->store.sql;
    struct trial trials[16];
    size_t count = 0;
    sqlite3_stmt *row = sql_query(sql,
                                  "SELECT version, id, published_ms, grp,"
                                  " (SELECT max(interval_ms) FROM nodes WHERE canary = version)"
                                  " FROM models WHERE stage = 'canary' AND NOT withdrawn LIMIT 16",
                                  NULL);
    for (; sql_next(sql, row); count++) {
        trials[count] =
            (struct trial){sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
                           sqlite3_column_int64(row, 2),
                           sqlite3_column_int64(row, 4) * task->settings->canary_samples};
        snprintf(trials[count].group, sizeof trials->group, "%s", sql_text(row, 3));
    }
    for (const struct trial *trial = trials; trial < trials + count; trial++) {
        const int64_t canaries =
            SQL_RUN(sql, "SELECT count(*) FROM nodes WHERE canary = ?", SQL_INT(trial->version));
        if (canaries)
            judge(sql, trial, canaries);
        else
            choose_canaries(sql, trial, task->settings->canaries);
    }
    return sql_check(sql, err);
}
