/* Notices the nodes that have stopped reporting, and those that share a name. */
#include "common/clock.h"
#include "trainer/alerts/alerts.h"
#include "trainer/alerts/grouping.h"
#include "trainer/tasks/tasks.h"

enum { EVERY_MS = 3000, DOWNTIME_MS = 10000 };

/* If the last roll call is long ago or in the future, the trainer was down, stalled or out of disk,
 * or its clock has stepped. Agents then need as long again to come back, up to their longest wait.
 */
static void note_downtime(struct sql *sql, int64_t now_ms, bool starting)
{
    if (SQL_RUN(sql, "SELECT alive_ms > ? FROM trainer", SQL_INT(now_ms)))
        SQL_RUN(sql, "UPDATE nodes SET last_seen_ms = ?1, twin_ms = NULL WHERE last_seen_ms > ?1",
                SQL_INT(now_ms));
    SQL_RUN(sql,
            "UPDATE trainer SET alive_ms = ?1, hearing_ms = iif(?4 OR ?1 - alive_ms NOT BETWEEN 0 "
            "AND ?2,"
            " ?1 + min(abs(coalesce(?1 - alive_ms, 0)), ?3), hearing_ms)",
            SQL_INT(now_ms), SQL_INT(DOWNTIME_MS), SQL_INT(MINUTE_MS), SQL_INT(starting));
}

static void find_silent(struct sql *sql, int64_t now_ms)
{
    sqlite3_stmt *row = SQL_QUERY(
        sql,
        "UPDATE nodes SET silent = 1 WHERE NOT silent"
        " AND ? - max(last_seen_ms, (SELECT hearing_ms FROM trainer)) > " STORE_PATIENCE_MS
        " RETURNING id",
        SQL_INT(now_ms));
    while (sql_next(sql, row))
        alerts_raise(
            sql, &(struct own_alert){
                     sqlite3_column_int64(row, 0), "silent", "the node has stopped reporting",
                     "see whether it is up, and what `picket-agent status` says there", now_ms});
}

static void find_duplicates(struct sql *sql, int64_t now_ms)
{
    sqlite3_stmt *row = sql_query(
        sql, "SELECT id, " STORE_HAS_DUPLICATE " FROM nodes WHERE twin_ms NOT NULL", NULL);
    while (sql_next(sql, row)) {
        if (sqlite3_column_int(row, 1))
            alerts_raise(sql, &(struct own_alert){sqlite3_column_int64(row, 0), "duplicate_name",
                                                  "two agents report under this name",
                                                  "give each its own `name`", now_ms});
        else
            alerts_close_own(sql, sqlite3_column_int64(row, 0), "duplicate_name", now_ms);
    }
}

/* What is still open when a silence ends counts as news. */
static void end_silences(struct sql *sql, int64_t now_ms)
{
    SQL_RUN(sql,
            "UPDATE alerts SET changed = NULL WHERE end_ms IS NULL AND node IN"
            " (SELECT id FROM silences JOIN nodes ON name = silences.node WHERE until_ms <= ?)",
            SQL_INT(now_ms));
    SQL_RUN(sql, "DELETE FROM silences WHERE until_ms <= ?", SQL_INT(now_ms));
}

bool task_roll_call(struct task *task, struct error *err)
{
    struct sql *sql = &task->store.sql;
    if (task->last_ms && clock_steady_ms() - task->last_ms < EVERY_MS)
        return true;
    sql_script(sql, "BEGIN IMMEDIATE");
    const int64_t now_ms = clock_wall_ms(), before = storms_changes(sql);
    note_downtime(sql, now_ms, !task->last_ms || task->failures);
    find_silent(sql, now_ms);
    find_duplicates(sql, now_ms);
    end_silences(sql, now_ms);
    storms_settle(sql, now_ms);
    storms_fold(sql, now_ms, before);
    task->last_ms = clock_steady_ms();
    return sql_commit(sql, err);
}
