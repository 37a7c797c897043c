#include "trainer/store/dials.h"

#include <stdio.h>

#include "common/clock.h"
#include "trainer/util/alloc.h"

/* An alert counts only once it has had this long to be traced, or to be taken into a storm. */
#define SETTLING_MS (5 * MINUTE_MS)

#define MODELS_IN_USE "SELECT version FROM current_model UNION SELECT version FROM newest_model"

/* clang-format off */

/* An agent that gives no version does not follow the scale, so it is no evidence of what that does. */
#define NODE_FOLLOWS_THE_SCALE "agent_version NOT NULL"

/* The IDs of those whose alerts are evidence for the model ?1. */
#define MODELS_LIKE_IT \
    "(SELECT id FROM models WHERE NOT withdrawn AND (grp, format) =" \
    " (SELECT grp, format FROM models WHERE version = ?1))"

static const char take_over[] =
    "REPLACE INTO dials SELECT ?1, ?2, scale, since_ms, node_ms, alerts, earlier_node_ms,"
    " earlier_alerts FROM models heir JOIN current_model old USING (grp, format)"
    " JOIN dials ON dials.version = old.version"
    " WHERE heir.version = ?1 AND heir.origin = 'trained' AND abs(promised / ?2 - 1) < 1e-3";

/* For the model ?1, at the time ?2. Time in which the trainer was down counts, since the alerts of
 * that time arrive afterwards. */
static const char add_node_time[] =
    "UPDATE dials SET since_ms = min(coalesce(since_ms, ?2), ?2), node_ms = node_ms +"
    " iif(since_ms IS NULL, 0, (SELECT max(?2 - coalesce(dials_ms, ?2), 0) FROM trainer))"
    " * (SELECT count(*) FROM nodes WHERE NOT silent AND state != 'warming'"
    "  AND " NODE_FOLLOWS_THE_SCALE " AND grp = (SELECT grp FROM models WHERE version = ?1)"
    "  AND model IN " MODELS_LIKE_IT ") WHERE version = ?1";

/* For the model ?1 of the group ?2, from the time ?3 to ?4, with at most ?5 of a node. */
static const char count_alerts[] =
    "SELECT total(n), total(min(n, ?5)), count(*) FROM (SELECT count(*) AS n"
    " FROM nodes CROSS JOIN alerts a INDEXED BY alerts_by_node ON a.node = nodes.id"
    " WHERE grp = ?2 AND " NODE_FOLLOWS_THE_SCALE " AND start_ms > ?3 AND start_ms <= ?4"
    " AND kind = 'anomaly' AND severity = 'warning' AND a.model IN " MODELS_LIKE_IT
    " AND " ALERT_IS_ALONE " AND NOT drill AND process IS NULL AND label IS NOT 'fault'"
    " AND NOT EXISTS (SELECT 1 FROM labels l WHERE l.node = a.node AND l.label = 'fault'"
    "  AND l.start_ms <= coalesce(a.end_ms, l.end_ms) AND l.end_ms >= a.start_ms)"
    " GROUP BY nodes.id)";

/* clang-format on */

void dials_add(struct sql *sql, int64_t version, double promised)
{
    const struct sql_value *values = SQL_VALUES(SQL_INT(version), SQL_REAL(promised));
    sql_run(sql, "REPLACE INTO dials (version, promised) VALUES (?, nullif(?, 0))", values);
    sql_run(sql, take_over, values);
}

double dials_scale_of(struct sql *sql, int64_t version)
{
    return 1e-6 * (double)SQL_RUN(sql, "SELECT 1e6 * scale FROM dials WHERE version = ?",
                                  SQL_INT(version));
}

void dials_advance(struct sql *sql, double setting, int64_t now_ms)
{
    SQL_RUN(sql,
            "UPDATE dials SET promised = ?1 WHERE version IN (" MODELS_IN_USE ")"
            " AND (promised IS NULL OR ?1 != (SELECT false_alerts FROM trainer))",
            SQL_REAL(setting));
    for (sqlite3_stmt *row = sql_query(sql, MODELS_IN_USE, NULL); sql_next(sql, row);)
        SQL_RUN(sql, add_node_time, SQL_INT(sqlite3_column_int64(row, 0)), SQL_INT(now_ms));
    SQL_RUN(sql, "UPDATE trainer SET false_alerts = ?, dials_ms = ?", SQL_REAL(setting),
            SQL_INT(now_ms));
}

size_t dials_list(struct sql *sql, struct dial **dials)
{
    size_t count = 0;
    *dials = NULL;
    sqlite3_stmt *row = sql_query(sql,
                                  "SELECT version, promised, scale, since_ms, node_ms, grp"
                                  " FROM current_model JOIN dials USING (version)"
                                  " WHERE promised NOT NULL AND since_ms NOT NULL",
                                  NULL);
    while (sql_next(sql, row)) {
        struct dial dial = {sqlite3_column_int64(row, 0), sqlite3_column_double(row, 1),
                            sqlite3_column_double(row, 2), sqlite3_column_int64(row, 3),
                            sqlite3_column_double(row, 4) / DAY_MS};
        snprintf(dial.group, sizeof dial.group, "%s", sql_text(row, 5));
        APPEND(*dials, count) = dial;
    }
    return count;
}

struct dial_count dial_count_alerts(struct sql *sql, const struct dial *dial,
                                    int64_t most_of_a_node, int64_t now_ms)
{
    struct dial_count count = {0};
    sqlite3_stmt *row = SQL_QUERY(sql, count_alerts, SQL_INT(dial->version), SQL_TEXT(dial->group),
                                  SQL_INT(dial->since_ms - SETTLING_MS),
                                  SQL_INT(now_ms - SETTLING_MS), SQL_INT(most_of_a_node));
    while (sql_next(sql, row))
        count = (struct dial_count){sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
                                    sqlite3_column_int64(row, 2)};
    return count;
}

void dial_note_alerts(struct sql *sql, const struct dial *dial, int64_t alerts)
{
    SQL_RUN(sql, "UPDATE dials SET alerts = ?1 WHERE version = ?2 AND alerts != ?1",
            SQL_INT(alerts), SQL_INT(dial->version));
}

void dial_begin_round(struct sql *sql, const struct dial *dial, double scale, int64_t now_ms)
{
    SQL_RUN(sql,
            "UPDATE dials SET scale = ?, since_ms = ?, earlier_node_ms = node_ms,"
            " earlier_alerts = alerts, node_ms = 0, alerts = 0 WHERE version = ?",
            SQL_REAL(scale), SQL_INT(now_ms), SQL_INT(dial->version));
}
