#include "trainer/alerts/liveness.h"

#include "common/clock.h"
#include "trainer/alerts/life_cycle.h"

enum { DOWNTIME_MS = 10000 };

/* If the last check is long ago or in the future, the trainer was down, stalled or out of disk, or
 * its clock has stepped. Agents then need as long again to come back, up to their longest wait. */
void liveness_note_downtime(const struct alert_batch *batch, bool starting)
{
    struct sql *sql = batch->sql;
    const int64_t now_ms = batch->now_ms;
    const int64_t gap_ms = SQL_RUN(sql, "SELECT ? - alive_ms FROM trainer", SQL_INT(now_ms));
    if (gap_ms < 0)
        SQL_RUN(sql, "UPDATE nodes SET last_seen_ms = ?1, twin_ms = NULL WHERE last_seen_ms > ?1",
                SQL_INT(now_ms));
    if (starting || gap_ms < 0 || gap_ms > DOWNTIME_MS)
        SQL_RUN(sql, "UPDATE trainer SET hearing_ms = ? + min(abs(?), ?)", SQL_INT(now_ms),
                SQL_INT(gap_ms), SQL_INT(MINUTE_MS));
    SQL_RUN(sql, "UPDATE trainer SET alive_ms = ?", SQL_INT(now_ms));
}

void liveness_check(const struct alert_batch *batch, const struct alert_kind *kind)
{
    sqlite3_stmt *row =
        SQL_QUERY(batch->sql,
                  "UPDATE nodes SET silent = 1 WHERE NOT silent"
                  " AND ? - max(last_seen_ms, (SELECT hearing_ms FROM trainer)) > " NODE_PATIENCE_MS
                  " RETURNING id",
                  SQL_INT(batch->now_ms));
    while (sql_next(batch->sql, row))
        alerts_open(batch, &(struct new_alert){kind, sqlite3_column_int64(row, 0),
                                               "the node has stopped reporting", batch->now_ms});
}

bool liveness_note_report(const struct alert_batch *batch, int64_t node)
{
    const bool silent = SQL_RUN(batch->sql, "SELECT silent FROM nodes WHERE id = ?", SQL_INT(node));
    if (silent)
        alerts_close(batch, &alert_kinds[KIND_SILENT], node);
    return silent;
}
