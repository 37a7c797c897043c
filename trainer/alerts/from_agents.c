#include "trainer/alerts/from_agents.h"

#include <stdlib.h>

#include "proto/names.h"
#include "trainer/util/alloc.h"
#include "trainer/util/frame.h"
#include "trainer/util/json.h"

/* A node's jobs may raise notices without end, and a window is most of a row's size. */
enum { NOTICES_KEPT = 100, NOTICE_WINDOWS_KEPT = 5 };

/* The closed notices of the node ?1 that have no label, but for the newest ?2. */
#define OLDER_NOTICES                                                                              \
    "(SELECT id FROM alerts INDEXED BY alerts_by_node WHERE node = ?1 AND " ALERT_IS_NOTICE        \
    " AND " ALERT_IS_CLOSED " AND label IS NULL ORDER BY start_ms DESC LIMIT -1 OFFSET ?2)"

static void thin_notices(struct sql *sql, int64_t node)
{
    SQL_RUN(sql, "DELETE FROM alerts WHERE id IN " OLDER_NOTICES, SQL_INT(node),
            SQL_INT(NOTICES_KEPT));
    SQL_RUN(sql, "UPDATE alerts SET frame = NULL WHERE frame NOT NULL AND id IN " OLDER_NOTICES,
            SQL_INT(node), SQL_INT(NOTICE_WINDOWS_KEPT));
}

static const char *text_or_null(const char *text)
{
    return *text ? text : NULL;
}

/* Null if it is traced to none. */
static char *process_as_json(const picket_Finding *finding)
{
    const picket_Process *process = &finding->process;
    if (!finding->has_process || !(process->pid || *process->name || *process->cgroup))
        return NULL;
    json_t *object =
        json_pack("{s:s?, s:o, s:s?, s:s?}", "name", text_or_null(process->name), "pid",
                  process->pid ? json_integer(process->pid) : json_null(), "user",
                  text_or_null(process->user), "cgroup", text_or_null(process->cgroup));
    char *text = must_exist(json_dumps(object, JSON_LINE));
    json_decref(object);
    return text;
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

void alerts_take_finding(const struct alert_batch *batch, int64_t node, const picket_Report *report,
                         const struct sender *sender)
{
    struct sql *sql = batch->sql;
    const picket_Finding *finding = &report->finding;
    const struct blob frame =
        finding->has_window ? frame_pack(picket_Window_fields, &finding->window) : (struct blob){0};
    char *causes = causes_as_json(finding), *process = process_as_json(finding);
    const struct sql_value *values = SQL_VALUES(
        SQL_INT(node), SQL_INT(report->stream), SQL_INT(finding->id),
        SQL_TEXT(severity_name(finding->severity)), SQL_INT_OR_NULL(finding->end_ms),
        SQL_REAL(finding->score), SQL_REAL(finding->threshold), SQL_TEXT(causes),
        SQL_TEXT(finding->message), SQL_BLOB(frame.bytes, frame.size), SQL_TEXT(finding->device),
        SQL_TEXT(blame_name(finding->blame)), SQL_TEXT(finding->jobs), SQL_TEXT(finding->remedy),
        SQL_INT_OR_NULL(finding->count), SQL_TEXT(sender->address), SQL_INT(sender->vouched),
        SQL_INT(finding->drill), SQL_TEXT(finding->diagnosis), SQL_TEXT(process));
    /* A fault that outlasts its agent is the same alert under the next. */
    SQL_RUN(sql,
            "UPDATE OR IGNORE alerts SET stream = ?2"
            " WHERE (node, finding, kind, start_ms) = (?1, ?3, ?4, ?5) AND stream != ?2",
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
    /* An alert does not become a notice, or a channel that heard of it would never hear its end. */
    sql_run(sql,
            "UPDATE alerts SET severity = iif(?4 = 'notice' AND severity != '', severity, ?4),"
            " end_ms = max(?5, start_ms), score = ?6, threshold = ?7,"
            " metrics = ?8, message = ?9, frame = coalesce(?10, frame),"
            " device = nullif(?11, ''), blame = ?12, job = nullif(?13, ''),"
            " remedy = nullif(?14, ''), count = ?15, address = ?16, vouched = ?17, drill = ?18,"
            " diagnosis = coalesce(nullif(?19, ''), diagnosis), process = coalesce(?20, process)"
            " WHERE (node, stream, finding) = (?1, ?2, ?3)",
            values);
    if (finding->severity == picket_Severity_SEVERITY_NOTICE)
        thin_notices(sql, node);
    free(causes);
    free(process);
    free(frame.bytes);
}

void alerts_close_earlier(const struct alert_batch *batch, int64_t node, uint64_t stream, bool all)
{
    SQL_RUN(
        batch->sql,
        "UPDATE alerts SET end_ms = max(start_ms, (SELECT last_seen_ms FROM nodes WHERE id = ?1))"
        " WHERE node = ?1 AND stream != ?2 AND (?3 OR kind = 'anomaly')"
        " AND " ALERT_IS_OPEN " AND " ALERT_IS_AGENTS,
        SQL_INT(node), SQL_INT(stream), SQL_INT(all));
}

void alerts_resume_clears(const struct alert_batch *batch, int64_t node, uint64_t stream)
{
    SQL_RUN(batch->sql,
            "UPDATE alerts SET end_ms = NULL WHERE node = ?1 AND stream = ?2 AND " ALERT_IS_AGENTS
            " AND cleared_ms > (SELECT last_seen_ms FROM nodes WHERE id = ?1)",
            SQL_INT(node), SQL_INT(stream));
}

void alerts_add_clears(const struct alert_batch *batch, const picket_Report *report,
                       picket_Ack *ack)
{
    while (ack->clear_count < sizeof ack->clear / sizeof *ack->clear) {
        const int64_t finding =
            SQL_RUN(batch->sql,
                    "SELECT finding FROM alerts INDEXED BY open_alerts"
                    " WHERE node = (SELECT id FROM nodes WHERE name = ?) AND stream = ?"
                    " AND " ALERT_IS_CLEARING " ORDER BY cleared_ms DESC LIMIT 1 OFFSET ?",
                    SQL_TEXT(report->node), SQL_INT(report->stream), SQL_INT(ack->clear_count));
        if (!finding)
            return;
        ack->clear[ack->clear_count++] = (uint32_t)finding;
    }
}
