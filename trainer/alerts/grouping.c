#include "trainer/alerts/grouping.h"

#include <stdio.h>
#include <stdlib.h>

#include "trainer/alerts/life_cycle.h"
#include "trainer/util/alloc.h"

/* clang-format off */

/* In all of these, ?1 is the time. */
#define BEGAN_LATELY "start_ms > ?1 - 300000"

#define IS_OPEN_SHARED_STORM ALERT_IS_OF_MANY " AND " ALERT_IS_OPEN " AND blame = 'shared'"

/* The alerts that a storm may take in: open ones of single nodes that began lately, and that stand
 * alone or under their job's storm. */
#define FROM_CANDIDATES \
    " FROM alerts INDEXED BY open_alerts JOIN nodes ON nodes.id = node" \
    " WHERE " ALERT_IS_OPEN " AND " BEGAN_LATELY " AND NOT drill AND " NODE_NOT_SILENCED \
    " AND " ALERT_IS_NO_NOTICE \
    " AND coalesce(cause, 0) NOT IN (SELECT id FROM alerts WHERE " IS_OPEN_SHARED_STORM ")"

/* It takes 20 nodes, or 8 of three jobs. A large fleet has some anomalies and stragglers at any
 * time, so those must also be on 2% of it. Once a storm is open, its own kinds join it one by one,
 * and so do anomalies while the comparison of peers holds it open. */
static const char shared_storms[] =
    "SELECT kind, '', count(DISTINCT node) AS n, min(start_ms)" FROM_CANDIDATES " GROUP BY kind"
    " HAVING (n >= 20 OR n >= 8 AND count(DISTINCT coalesce(job, nodes.jobs)) >= 3)"
    "  AND (kind NOT IN ('anomaly', 'straggler') OR 50 * n >= (SELECT count(*) FROM nodes))"
    " OR EXISTS (SELECT 1 FROM alerts storm WHERE " IS_OPEN_SHARED_STORM
    "  AND (held != " ALERT_NOT_COMPARED " AND alerts.kind = 'anomaly'"
    "   OR EXISTS (SELECT 1 FROM alerts member"
    "    WHERE cause = storm.id AND kind = alerts.kind AND " BEGAN_LATELY ")))";

/* It takes three nodes of one job, and three quarters of that job's. */
static const char job_storms[] =
    "SELECT * FROM (SELECT kind, job, count(DISTINCT node) AS n, min(start_ms)" FROM_CANDIDATES
    "  AND blame != 'node' AND job NOT NULL GROUP BY kind, job"
    "  HAVING n >= 3 AND sum(" ALERT_IS_ALONE "))"
    " WHERE 4 * n >= 3 * (SELECT count(*) FROM nodes WHERE jobs = job)"
    " AND EXISTS (SELECT 1 FROM nodes WHERE jobs = job)";

/* Into the storm ?2, the candidates of the kind ?4, and of the job ?5 unless that is empty. A
 * channel may have heard of a change up to ?3, and must then hear of the alert's end too. */
static const char take_in_members[] =
    "UPDATE alerts SET cause = ?2, spoken = coalesce(spoken, changed <= ?3)"
    " WHERE id IN (SELECT alerts.id" FROM_CANDIDATES " AND kind = ?4"
    "  AND (?5 = '' OR " ALERT_IS_ALONE " AND blame != 'node' AND job = ?5))";

/* Into the shared storm ?1, the jobs' storms that have lost all their members to it. */
static const char take_in_emptied_storms[] =
    "UPDATE alerts SET cause = ?1, spoken = changed <= ?2"
    " WHERE kind = ?3 AND " ALERT_IS_OF_MANY " AND " ALERT_IS_OPEN " AND " ALERT_IS_ALONE
    " AND NOT EXISTS (SELECT 1 FROM alerts member WHERE member.cause = alerts.id)";

/* A storm is as severe as its worst member. */
static const char sum_up_members[] =
    "UPDATE alerts SET (count, severity) ="
    " (SELECT count(*), iif(sum(severity = 'critical'), 'critical', 'warning') FROM alerts"
    "  WHERE cause = ?1 AND " ALERT_IS_OF_A_NODE ") WHERE id = ?1";

/* Those of the kind ?2. One has passed once no member is open. Nodes recover one by one, so it has
 * also passed if under 8 and at most a quarter are open, and none has closed for two minutes. */
#define OPEN_MEMBERS "total(" ALERT_IS_OPEN ")"
static const char close_passed_storms[] =
    "UPDATE alerts SET end_ms = max(start_ms, ?1)"
    " WHERE kind = ?2 AND " ALERT_IS_OF_MANY " AND " ALERT_IS_OPEN " AND held = " ALERT_NOT_COMPARED
    " AND (SELECT " OPEN_MEMBERS " = 0"
    "  OR " OPEN_MEMBERS " < 8 AND 4 * " OPEN_MEMBERS " <= count(*) AND max(end_ms) < ?1 - 120000"
    "  FROM alerts member WHERE cause = alerts.id AND " ALERT_IS_OF_A_NODE ")";

static const char release_members[] =
    "UPDATE alerts INDEXED BY open_alerts SET cause = NULL, spoken = NULL, changed = NULL"
    " WHERE " ALERT_IS_OPEN " AND " ALERT_IS_GROUPED
    " AND NOT EXISTS (SELECT 1 FROM alerts storm WHERE id = alerts.cause AND " ALERT_IS_OPEN ")";

/* clang-format on */

struct storm {
    char kind[64]; /* of its members */
    char job[256]; /* empty for a shared one */
    int64_t nodes, start_ms;
};

static size_t list_storms(struct sql *sql, const char *query, int64_t now_ms, struct storm **storms)
{
    size_t count = 0;
    for (sqlite3_stmt *row = SQL_QUERY(sql, query, SQL_INT(now_ms)); sql_next(sql, row);) {
        struct storm storm = {.nodes = sqlite3_column_int64(row, 2),
                              .start_ms = sqlite3_column_int64(row, 3)};
        snprintf(storm.kind, sizeof storm.kind, "%s", sql_text(row, 0));
        snprintf(storm.job, sizeof storm.job, "%s", sql_text(row, 1));
        APPEND(*storms, count) = storm;
    }
    return count;
}

static void form(const struct alert_batch *batch, const struct storm *storm)
{
    struct sql *sql = batch->sql;
    const bool shared = !storm->job[0];
    char message[200];
    snprintf(message, sizeof message, "%s on %lld nodes%s at once", storm->kind,
             (long long)storm->nodes, shared ? "" : " of the job");
    const struct alert_kind *kind = &alert_kinds[shared ? KIND_SHARED_SERVICE : KIND_JOB_WIDE];
    const int64_t id =
        alerts_open(batch, &(struct new_alert){kind, 0, message, storm->start_ms, storm->job});
    SQL_RUN(sql, take_in_members, SQL_INT(batch->now_ms), SQL_INT(id),
            SQL_INT(batch->changes_before), SQL_TEXT(storm->kind), SQL_TEXT(storm->job));
    if (shared)
        SQL_RUN(sql, take_in_emptied_storms, SQL_INT(id), SQL_INT(batch->changes_before),
                SQL_TEXT(alert_kinds[KIND_JOB_WIDE].name));
    SQL_RUN(sql, sum_up_members, SQL_INT(id));
}

static void form_all(const struct alert_batch *batch, const char *query)
{
    struct storm *storms = NULL;
    const size_t count = list_storms(batch->sql, query, batch->now_ms, &storms);
    for (size_t i = 0; i < count; i++)
        form(batch, &storms[i]);
    free(storms);
}

void storms_form(const struct alert_batch *batch)
{
    form_all(batch, shared_storms);
    form_all(batch, job_storms);
}

void storms_settle(const struct alert_batch *batch)
{
    for (const struct alert_kind *kind = alert_kinds; kind->name; kind++)
        if (kind->traits & KIND_GROUPS)
            SQL_RUN(batch->sql, close_passed_storms, SQL_INT(batch->now_ms), SQL_TEXT(kind->name));
    sql_run(batch->sql, release_members, NULL);
}
