#include "trainer/alerts/grouping.h"

#include <stdio.h>
#include <stdlib.h>

#include "trainer/alerts/alerts.h"
#include "trainer/util/alloc.h"

/* Open alerts of single nodes that began in the five minutes before ?1, and stand alone or under
 * their job's. */
#define FRESH                                                                                      \
    " FROM alerts INDEXED BY open_alerts JOIN nodes ON nodes.id = node"                            \
    " WHERE end_ms IS NULL AND start_ms > ?1 - 300000 AND NOT drill AND " STORE_NOT_SILENCED       \
    " AND coalesce(cause, 0) NOT IN (SELECT id FROM alerts WHERE node = 0 AND end_ms IS NULL"      \
    "  AND blame = 'shared')"
#define THEIR_JOB "coalesce(job, nodes.jobs)"

struct storm {
    char kind[64], job[256];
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

/* It is as severe as the worst of them. */
static void fold(struct sql *sql, const struct storm *storm, int64_t now_ms, int64_t before)
{
    const bool shared = !storm->job[0];
    char message[200];
    snprintf(message, sizeof message, "%s on %lld nodes%s at once", storm->kind,
             (long long)storm->nodes, shared ? "" : " of the job");
    const int64_t id =
        alerts_raise(sql, &(struct own_alert){
                              .kind = shared ? ALERT_SHARED : "job_wide",
                              .blame = shared ? "shared" : "job",
                              .job = storm->job,
                              .message = message,
                              .remedy = shared ? ALERT_SHARED_REMEDY : ALERT_JOB_REMEDY,
                              .start_ms = storm->start_ms,
                          });
    SQL_RUN(sql,
            "UPDATE alerts SET cause = ?2, spoken = coalesce(spoken, changed <= ?3)"
            " WHERE id IN (SELECT alerts.id" FRESH " AND kind = ?4"
            "  AND (?5 = '' OR cause IS NULL AND blame != 'node' AND job = ?5))",
            SQL_INT(now_ms), SQL_INT(id), SQL_INT(before), SQL_TEXT(storm->kind),
            SQL_TEXT(storm->job));
    SQL_RUN(sql,
            "UPDATE alerts SET cause = ?1, spoken = changed <= ?2"
            " WHERE ?3 AND node = 0 AND end_ms IS NULL AND kind = 'job_wide' AND cause IS NULL"
            " AND NOT EXISTS (SELECT 1 FROM alerts a WHERE a.cause = alerts.id)",
            SQL_INT(id), SQL_INT(before), SQL_INT(shared));
    SQL_RUN(
        sql,
        "UPDATE alerts SET (count, severity) = (SELECT count(*), iif(sum(severity = 'critical'),"
        " 'critical', 'warning') FROM alerts WHERE cause = ?1 AND node) WHERE id = ?1",
        SQL_INT(id));
}

/* A large fleet has some anomalies at any time, so it takes more of those. Once a storm is open,
 * its own kinds join it one by one. */
static const char shared_storms[] =
    "SELECT kind, '', count(DISTINCT node) AS n, min(start_ms)" FRESH " GROUP BY kind"
    " HAVING (n >= 20 OR n >= 8 AND count(DISTINCT " THEIR_JOB ") >= 3)"
    "  AND (kind NOT IN ('anomaly', 'straggler') OR 50 * n >= (SELECT count(*) FROM nodes))"
    " OR EXISTS (SELECT 1 FROM alerts s WHERE s.node = 0 AND s.end_ms IS NULL"
    "  AND s.blame = 'shared' AND (s.held AND alerts.kind = 'anomaly' OR EXISTS (SELECT 1 FROM"
    "  alerts a WHERE a.cause = s.id AND a.kind = alerts.kind AND a.start_ms > ?1 - 300000)))";

static const char job_storms[] =
    "SELECT * FROM (SELECT kind, job, count(DISTINCT node) AS n, min(start_ms)" FRESH
    "  AND blame != 'node' AND job NOT NULL GROUP BY kind, job"
    "  HAVING n >= 3 AND sum(cause IS NULL))"
    " WHERE 4 * n >= 3 * (SELECT count(*) FROM nodes WHERE jobs = job)"
    " AND EXISTS (SELECT 1 FROM nodes WHERE jobs = job)";

void storms_fold(struct sql *sql, int64_t now_ms, int64_t before)
{
    for (int pass = 0; pass < 2; pass++) {
        struct storm *storms = NULL;
        const size_t count = list_storms(sql, pass ? job_storms : shared_storms, now_ms, &storms);
        for (size_t i = 0; i < count; i++)
            fold(sql, &storms[i], now_ms, before);
        free(storms);
    }
}

/* Nodes recover one by one, so the last few get two minutes. */
void storms_settle(struct sql *sql, int64_t now_ms)
{
    SQL_RUN(sql,
            "UPDATE alerts SET end_ms = max(start_ms, ?1) WHERE node = 0 AND end_ms IS NULL"
            " AND NOT held AND kind IN ('" ALERT_SHARED "', 'job_wide')"
            " AND (SELECT NOT total(a.end_ms IS NULL) OR 4 * total(a.end_ms IS NULL) <= count(*)"
            "  AND total(a.end_ms IS NULL) < 8 AND max(a.end_ms) < ?1 - 120000"
            "  FROM alerts a WHERE a.cause = alerts.id AND a.node)",
            SQL_INT(now_ms));
    sql_run(sql,
            "UPDATE alerts INDEXED BY open_alerts SET cause = NULL, spoken = NULL, changed = NULL"
            " WHERE end_ms IS NULL AND cause NOT NULL"
            " AND NOT EXISTS (SELECT 1 FROM alerts s WHERE s.id = alerts.cause AND end_ms IS NULL)",
            NULL);
}
