#include "trainer/alerts/from_agents.h"

#include <stdlib.h>

#include "proto/names.h"
#include "trainer/util/alloc.h"
#include "trainer/util/frame.h"
#include "trainer/util/json.h"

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
    char *causes = causes_as_json(finding);
    const struct sql_value *values = SQL_VALUES(
        SQL_INT(node), SQL_INT(report->stream), SQL_INT(finding->id),
        SQL_TEXT(severity_name(finding->severity)), SQL_INT_OR_NULL(finding->end_ms),
        SQL_REAL(finding->score), SQL_REAL(finding->threshold), SQL_TEXT(causes),
        SQL_TEXT(finding->message), SQL_BLOB(frame.bytes, frame.size), SQL_TEXT(finding->device),
        SQL_TEXT(blame_name(finding->blame)), SQL_TEXT(finding->jobs), SQL_TEXT(finding->remedy),
        SQL_INT_OR_NULL(finding->count), SQL_TEXT(sender->address), SQL_INT(sender->vouched),
        SQL_INT(finding->drill));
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
    sql_run(sql,
            "UPDATE alerts SET severity = ?4, end_ms = max(?5, start_ms), "
            "score = ?6, threshold = ?7,"
            " metrics = ?8, message = ?9, frame = coalesce(?10, frame),"
            " device = nullif(?11, ''), blame = ?12, job = nullif(?13, ''),"
            " remedy = nullif(?14, ''), count = ?15, address = ?16, vouched = ?17, drill = ?18"
            " WHERE (node, stream, finding) = (?1, ?2, ?3)",
            values);
    free(causes);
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
