#include "trainer/store/reports.h"

#include <stdlib.h>

#include "proto/names.h"
#include "proto/window.h"
#include "trainer/alloc.h"
#include "trainer/frame.h"
#include "trainer/json.h"
#include "trainer/store/vet.h"

static void add_summary(struct sql *sql, int64_t node, const picket_Report *report)
{
    const picket_Summary *summary = &report->summary;
    SQL_RUN(sql, "INSERT INTO summaries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", SQL_INT(node),
            SQL_INT(report->schema), SQL_INT(summary->start_ms), SQL_INT(summary->end_ms),
            SQL_INT(summary->samples), SQL_REAL(summary->max_score),
            SQL_BLOB(summary->mean.bytes, summary->mean.size),
            SQL_BLOB(summary->min.bytes, summary->min.size),
            SQL_BLOB(summary->max.bytes, summary->max.size));
}

static void add_training(struct sql *sql, int64_t node, const picket_Report *report, int64_t now_ms)
{
    const struct blob frame = frame_pack(picket_Window_fields, &report->training);
    const size_t samples = window_samples(&report->training);
    SQL_RUN(sql, "INSERT INTO training VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", SQL_INT(node),
            SQL_INT(report->schema), SQL_INT(report->interval_ms), SQL_INT(now_ms),
            SQL_INT(window_time(&report->training, 0)), SQL_INT(samples), SQL_TEXT(report->group),
            SQL_BLOB(frame.bytes, frame.size));
    SQL_RUN(sql, "UPDATE nodes SET training_samples = training_samples + ? WHERE id = ?",
            SQL_INT(samples), SQL_INT(node));
    free(frame.bytes);
}

static char *causes_as_json(const picket_Finding *finding)
{
    json_t *causes = json_array();
    for (const picket_Cause *cause = finding->causes;
         cause < finding->causes + finding->causes_count; cause++)
        json_array_append_new(causes, json_pack("{s:s, s:o, s:o}", "name", cause->metric,
                                                "observed", json_float(cause->observed), "expected",
                                                json_float(cause->expected)));
    char *text = must_exist(json_dumps(causes, JSON_LINE));
    json_decref(causes);
    return text;
}

static void add_finding(struct sql *sql, int64_t node, const picket_Report *report)
{
    const picket_Finding *finding = &report->finding;
    const struct blob frame =
        finding->has_window ? frame_pack(picket_Window_fields, &finding->window) : (struct blob){0};
    char *causes = causes_as_json(finding);
    const struct sql_value *values = SQL_VALUES(
        SQL_INT(node), SQL_INT(report->stream), SQL_INT(finding->id),
        SQL_TEXT(severity_name(finding->severity)), SQL_INT_OR_NULL(finding->end_ms),
        SQL_REAL(finding->score), SQL_REAL(finding->threshold), SQL_TEXT(causes),
        SQL_TEXT(finding->message), SQL_BLOB(frame.bytes, frame.size), SQL_TEXT(finding->device),
        SQL_TEXT(blame_name(finding->blame)), SQL_TEXT(finding->jobs), SQL_TEXT(finding->remedy),
        SQL_INT_OR_NULL(finding->count));
    /* A fault that outlasts its agent is the same alert under the next. */
    SQL_RUN(sql,
            "UPDATE OR IGNORE alerts SET stream = ?2 WHERE (node, finding, kind, start_ms) = (?1, "
            "?3, ?4, ?5)"
            " AND stream != ?2",
            SQL_INT(node), SQL_INT(report->stream), SQL_INT(finding->id), SQL_TEXT(finding->kind),
            SQL_INT(finding->start_ms));
    /* Not an upsert, which would use up an alert's number at each update. */
    SQL_RUN(
        sql,
        "INSERT INTO alerts (node, stream, finding, kind, start_ms, model, kernel, schema,"
        " severity, metrics, message) SELECT ?1, ?2, ?3, ?4, ?5, ?6, nullif(?7, ''), ?8, '', '', ''"
        " WHERE NOT EXISTS (SELECT 1 FROM alerts WHERE (node, stream, finding) = (?1, ?2, ?3))",
        SQL_INT(node), SQL_INT(report->stream), SQL_INT(finding->id), SQL_TEXT(finding->kind),
        SQL_INT(finding->start_ms), SQL_INT_OR_NULL(finding->model), SQL_TEXT(finding->kernel),
        SQL_INT(report->schema));
    sql_first_int(sql, sql_query(sql,
                                 "UPDATE alerts SET severity = ?4, end_ms = max(?5, start_ms), "
                                 "score = ?6, threshold = ?7,"
                                 " metrics = ?8, message = ?9, frame = coalesce(?10, frame),"
                                 " device = nullif(?11, ''), blame = ?12, job = nullif(?13, ''),"
                                 " remedy = nullif(?14, ''), count = ?15"
                                 " WHERE (node, stream, finding) = (?1, ?2, ?3)",
                                 values));
    free(causes);
    free(frame.bytes);
}

/* A restarted agent sends again the findings that are still open. */
static void close_earlier_alerts(struct sql *sql, int64_t node)
{
    SQL_RUN(
        sql,
        "UPDATE alerts SET end_ms = max(start_ms, (SELECT last_seen_ms FROM nodes WHERE id = ?1))"
        " WHERE node = ?1 AND end_ms IS NULL",
        SQL_INT(node));
}

/* A stream that speaks again after a later one has begun is another agent with the same name. */
static void follow_stream(struct sql *sql, int64_t node, const picket_Report *report, bool known,
                          int64_t now_ms)
{
    SQL_RUN(sql,
            "UPDATE nodes SET twin_ms = iif(?3 AND stream != ?2, ?4, twin_ms), stream = ?2 WHERE "
            "id = ?1",
            SQL_INT(node), SQL_INT(report->stream), SQL_INT(known), SQL_INT(now_ms));
    if (!known)
        close_earlier_alerts(sql, node);
}

static void update_node(struct sql *sql, int64_t node, const picket_Report *report, int64_t now_ms)
{
    const picket_Status *status = &report->status;
    SQL_RUN(sql, "INSERT OR REPLACE INTO streams VALUES (?, ?, ?, ?)", SQL_INT(node),
            SQL_INT(report->stream), SQL_INT(report->sequence),
            SQL_INT(status->dropped & UINT32_MAX));
    SQL_RUN(sql,
            "UPDATE nodes SET last_seen_ms = ?2, interval_ms = ?3, state = ?4, score = ?5,"
            " model = ?6, kernel = ?7, problem = nullif(?8, ''), reports = reports + 1,"
            " training_samples = iif(interval_ms = ?3 AND grp = ?9, training_samples, 0),"
            " grp = ?9 WHERE id = ?1",
            SQL_INT(node), SQL_INT(now_ms), SQL_INT(report->interval_ms),
            SQL_TEXT(state_name(status->state)), SQL_REAL(status->score),
            SQL_INT_OR_NULL(status->model), SQL_TEXT(status->kernel), SQL_TEXT(status->problem),
            SQL_TEXT(report->group));
}

static void add_report(struct sql *sql, const picket_Report *report, size_t metrics, int64_t now_ms)
{
    SQL_RUN(sql, "INSERT OR IGNORE INTO nodes (name) VALUES (?)", SQL_TEXT(report->node));
    const int64_t node =
        SQL_RUN(sql, "SELECT id FROM nodes WHERE name = ?", SQL_TEXT(report->node));
    const int64_t stored =
        SQL_RUN(sql, "SELECT sequence FROM streams WHERE node = ? AND stream = ?", SQL_INT(node),
                SQL_INT(report->stream));
    if ((int64_t)report->sequence <= stored)
        return;
    follow_stream(sql, node, report, stored != 0, now_ms);
    if (report->metric_names.size)
        SQL_RUN(sql, "INSERT OR IGNORE INTO schemas VALUES (?, ?, ?)", SQL_INT(report->schema),
                SQL_INT(metrics), SQL_BLOB(report->metric_names.bytes, report->metric_names.size));
    update_node(sql, node, report, now_ms);
    if (report->has_summary)
        add_summary(sql, node, report);
    if (report->has_finding)
        add_finding(sql, node, report);
    if (report->has_training)
        add_training(sql, node, report, now_ms);
}

enum ingest store_report(struct store *store, picket_Report *report, int64_t now_ms,
                         struct fault *why)
{
    struct sql *sql = &store->sql;
    const size_t metrics = report->metric_names.size
                               ? vet_count_names(report)
                               : (size_t)SQL_RUN(sql, "SELECT metrics FROM schemas WHERE id = ?",
                                                 SQL_INT(report->schema));
    if (!sql_check(sql, why))
        return INGEST_FAILED;
    if (!metrics && !report->metric_names.size && report->schema) {
        fault_set(why, "send it again with the metric names", "the report's schema is unknown");
        return INGEST_UNKNOWN_SCHEMA;
    }
    if (!vet_report(report, metrics, why))
        return INGEST_INVALID;
    vet_mend(report, now_ms);
    sql_script(sql, "BEGIN IMMEDIATE");
    add_report(sql, report, metrics, now_ms);
    return sql_commit(sql, why) ? INGEST_STORED : INGEST_FAILED;
}
