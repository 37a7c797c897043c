#include "trainer/store/reports.h"

#include <stdlib.h>

#include "proto/names.h"
#include "proto/window.h"
#include "trainer/alerts/alerts.h"
#include "trainer/ingest/validate.h"
#include "trainer/util/frame.h"

enum { MOST_SCHEMAS = 1000 };

#define ITS_JOBS                                                                                   \
    "(SELECT value FROM nodes, json_each('[' || replace(json_quote(jobs), ',', '\",\"') || ']')"   \
    " WHERE nodes.id = ?1 AND value != '')"

/* After the node's jobs have changed. */
static void note_runs(struct sql *sql, int64_t node, int64_t time_ms)
{
    const struct sql_value *values = SQL_VALUES(SQL_INT(node), SQL_INT(time_ms));
    sql_run(sql,
            "UPDATE runs SET end_ms = max(start_ms, ?2) WHERE node = ?1 AND end_ms IS NULL AND job "
            "NOT IN " ITS_JOBS,
            values);
    sql_run(sql,
            "INSERT INTO runs SELECT DISTINCT value, ?1, ?2, NULL FROM " ITS_JOBS
            " WHERE value NOT IN (SELECT job FROM runs WHERE node = ?1 AND end_ms IS NULL)",
            values);
}

static void add_summary(struct sql *sql, int64_t node, const picket_Report *report, int64_t now_ms)
{
    const picket_Summary *summary = &report->summary;
    SQL_RUN(sql,
            "INSERT INTO summaries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, CAST(? AS TEXT), CAST(? "
            "AS TEXT), ?, ?)",
            SQL_INT(node), SQL_INT(report->schema), SQL_INT(summary->start_ms),
            SQL_INT(summary->end_ms), SQL_INT(summary->samples), SQL_REAL(summary->max_score),
            SQL_BLOB(summary->mean.bytes, summary->mean.size),
            SQL_BLOB(summary->min.bytes, summary->min.size),
            SQL_BLOB(summary->max.bytes, summary->max.size), SQL_INT(now_ms),
            SQL_BLOB(summary->jobs.bytes, summary->jobs.size),
            SQL_BLOB(summary->gpus.bytes, summary->gpus.size),
            SQL_BLOB(summary->gpu_values.bytes, summary->gpu_values.size), SQL_INT(summary->drill));
    if (SQL_RUN(sql,
                "UPDATE nodes SET jobs = CAST(?2 AS TEXT) WHERE id = ?1 AND jobs IS NOT CAST(?2 AS "
                "TEXT) RETURNING 1",
                SQL_INT(node), SQL_BLOB(summary->jobs.bytes, summary->jobs.size)))
        note_runs(sql, node, summary->start_ms);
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

static void keep(struct sql *sql, int64_t node, struct slice memory, struct slice baseline)
{
    SQL_RUN(sql,
            "INSERT INTO kept VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE"
            " SET memory = iif(?3 IS NULL, ?2, memory), baseline = coalesce(?3, baseline)",
            SQL_INT(node), SQL_BLOB(memory.bytes, memory.size),
            SQL_BLOB(baseline.bytes, baseline.size));
}

/* A stream that speaks again after a later one has begun is another agent with the same name. */
static void update_node(struct sql *sql, int64_t node, const picket_Report *report,
                        const struct sender *sender, bool known_stream)
{
    const picket_Status *status = &report->status;
    SQL_RUN(sql, "INSERT OR REPLACE INTO streams VALUES (?, ?, ?, ?, ?)", SQL_INT(node),
            SQL_INT(report->stream), SQL_INT(report->sequence),
            SQL_INT(status->dropped & UINT32_MAX), SQL_INT(sender->now_ms));
    if (SQL_RUN(sql, "SELECT silent FROM nodes WHERE id = ?", SQL_INT(node)))
        alerts_close_own(sql, node, "silent", sender->now_ms);
    SQL_RUN(sql,
            "UPDATE nodes SET last_seen_ms = ?2, interval_ms = ?3, state = ?4, score = ?5,"
            " model = ?6, kernel = ?7, problem = nullif(?8, ''), reports = reports + 1,"
            " training_samples = iif(interval_ms = ?3 AND grp = ?9, training_samples, 0), grp = ?9,"
            " twin_ms = iif(?10 AND stream != ?11, ?2, twin_ms), stream = ?11, silent = 0,"
            " token = ?12, tls_key = ?13, pattern = ?14, failing = CAST(?15 AS TEXT) WHERE id = ?1",
            SQL_INT(node), SQL_INT(sender->now_ms), SQL_INT(report->interval_ms),
            SQL_TEXT(state_name(status->state)), SQL_REAL(status->score),
            SQL_INT_OR_NULL(status->model), SQL_TEXT(status->kernel), SQL_TEXT(status->problem),
            SQL_TEXT(report->group), SQL_INT(known_stream), SQL_INT(report->stream),
            SQL_INT(sender->token), SQL_INT(status->tls_key), SQL_INT(status->pattern),
            SQL_BLOB(report->failing.bytes, report->failing.size < WIRE_MAX_FAILING
                                                ? report->failing.size
                                                : WIRE_MAX_FAILING));
}

static void add_report(struct sql *sql, int64_t node, const picket_Report *report, size_t metrics,
                       const struct sender *sender)
{
    const int64_t stored =
        SQL_RUN(sql, "SELECT sequence FROM streams WHERE node = ? AND stream = ?", SQL_INT(node),
                SQL_INT(report->stream));
    if ((int64_t)report->sequence <= stored)
        return;
    if (!stored || report->has_memory)
        alerts_close_earlier(sql, node, report->stream, report->has_memory);
    if (report->metric_names.size)
        SQL_RUN(sql, "INSERT OR IGNORE INTO schemas VALUES (?, ?, ?)", SQL_INT(report->schema),
                SQL_INT(metrics), SQL_BLOB(report->metric_names.bytes, report->metric_names.size));
    update_node(sql, node, report, sender, stored != 0);
    if (report->has_summary)
        add_summary(sql, node, report, sender->now_ms);
    if (report->has_finding)
        alerts_take_finding(sql, node, report, sender);
    if (report->has_training)
        add_training(sql, node, report, sender->now_ms);
    if (report->has_memory || report->baseline.size)
        keep(sql, node, report->memory.text, report->baseline);
}

enum ingest store_report(struct store *store, picket_Report *report, const struct sender *sender,
                         struct error *err)
{
    struct sql *sql = &store->sql;
    const size_t known =
        (size_t)SQL_RUN(sql, "SELECT metrics FROM schemas WHERE id = ?", SQL_INT(report->schema));
    const size_t metrics = report->metric_names.size ? report_count_names(report) : known;
    if (!metrics && !report->metric_names.size && report->schema) {
        error_set(err, "send it again with the metric names", "the report's schema is unknown");
        return INGEST_UNKNOWN_SCHEMA;
    }
    if (!report_validate(report, metrics, err))
        return INGEST_INVALID;
    if (!known && sql_run(sql, "SELECT count(*) FROM schemas", NULL) >= MOST_SCHEMAS) {
        error_set(err, "look for a client that makes up names",
                  "there are %d sets of metrics already", MOST_SCHEMAS);
        return INGEST_NO_ROOM;
    }
    report_sanitize(report, sender->now_ms);
    int64_t node = SQL_RUN(sql, "SELECT id FROM nodes WHERE name = ?", SQL_TEXT(report->node));
    if (!node && sender->most_nodes &&
        sql_run(sql, "SELECT count(*) FROM nodes", NULL) >= sender->most_nodes) {
        error_set(err, "raise `max_nodes` in trainer.conf, or give some nodes another trainer",
                  "the trainer has its %lld nodes already", (long long)sender->most_nodes);
        return INGEST_NO_ROOM;
    }
    if (!node)
        node = SQL_RUN(sql, "INSERT INTO nodes (name) VALUES (?) RETURNING id",
                       SQL_TEXT(report->node));
    add_report(sql, node, report, metrics, sender);
    return INGEST_STORED;
}

struct blob store_memory_of(struct store *store, const char *node)
{
    struct blob frame = {0};
    sqlite3_stmt *row = SQL_QUERY(
        &store->sql, "SELECT (SELECT memory FROM kept JOIN nodes ON id = node WHERE name = ?)",
        SQL_TEXT(node));
    while (sql_next(&store->sql, row))
        frame = frame_pack(picket_Memory_fields, &(picket_Memory){sql_slice(row, 0)});
    return frame;
}
