/* The routes of alerts. */
#include <stdlib.h>

#include "common/log.h"
#include "model_rt/format/model.h"
#include "proto/window.h"
#include "trainer/alerts/operator_actions.h"
#include "trainer/console/request.h"
#include "trainer/labels/labels.h"

/* Those of one node or job are listed whether a shared cause stands for them or not. */
#define FILTERED                                                                                   \
    " AND (?1 IS NULL OR severity = ?1) AND (?2 IS NULL OR kind = ?2)"                             \
    " AND (?4 IS NULL OR instr(',' || job || ',', ',' || ?4 || ','))"                              \
    " AND iif(?5, cause = ?5, cause IS NULL OR ?3 NOT NULL OR ?4 NOT NULL)"                        \
    " AND (?6 IS NULL OR (acknowledged_ms NOT NULL) = (?6 = 'true'))"                              \
    " AND start_ms <= ?8 AND coalesce(end_ms, ?7) >= ?7"                                           \
    " ORDER BY end_ms NOT NULL, end_ms IS NULL AND acknowledged_ms NOT NULL,"                      \
    " end_ms IS NULL AND severity != 'critical', drill, end_ms IS NULL AND alerts.node != 0,"      \
    " start_ms DESC, alerts.id DESC"

/* The other nodes of the alert's first job. */
#define PEERS                                                                                      \
    "SELECT DISTINCT name AS node FROM alerts a JOIN runs ON runs.job = substr(a.job, 1, "         \
    "instr(a.job || ',', ',') - 1)"                                                                \
    " JOIN nodes ON nodes.id = runs.node WHERE a.id = ? AND runs.node != a.node ORDER BY name"

json_t *get_alerts(struct request *r)
{
    char *hosts = request_hosts(r, "nodes"), query[4096];
    const char *state = request_choice(r, "state", "all open closed");
    snprintf(query, sizeof query, "%s WHERE %s AND %s%s", VIEW_ALERTS,
             !state          ? "1"
             : *state == 'o' ? "end_ms IS NULL"
                             : "end_ms NOT NULL",
             hosts
                 ? "alerts.node IN (SELECT n.id FROM json_each(?3) JOIN nodes n ON n.name = value)"
                 : "1",
             FILTERED);
    json_t *page = request_page(
        r, query,
        SQL_VALUES(SQL_TEXT(request_choice(r, "severity", "any warning critical")),
                   SQL_TEXT(request_text(r, "kind")), SQL_TEXT(hosts),
                   SQL_TEXT(request_text(r, "job")),
                   SQL_INT(request_number(r, "cause", 0, INT32_MAX)),
                   SQL_TEXT(request_choice(r, "acknowledged", "any true false")),
                   SQL_INT(request_time(r, "from", 0)), SQL_INT(request_time(r, "to", INT64_MAX))));
    free(hosts);
    return page;
}

static json_t *window_to_json(const picket_Window *window, const char *names, size_t metrics)
{
    json_t *times = json_array(), *columns = json_object();
    for (size_t sample = 0; sample < window_samples(window); sample++)
        json_array_append_new(times, json_time(window_time(window, sample)));
    for (size_t i = 0; i < metrics; i++, names = mrt_next_name(names)) {
        json_t *values = json_array();
        for (size_t sample = 0; sample < window_samples(window); sample++)
            json_array_append_new(values, json_float(window_value(window, sample, i)));
        json_object_set_new(columns, names, values);
    }
    return json_pack("{s:o, s:o}", "times", times, "values", columns);
}

json_t *get_alert(struct request *r)
{
    const struct sql_value *id = SQL_VALUES(SQL_INT(request_id(r)));
    json_t *alert = request_row(r, "alert", VIEW_ALERTS " WHERE alerts.id = ?", id);
    if (!alert)
        return NULL;
    json_object_set_new(alert, "window", json_null());
    for (sqlite3_stmt *row = sql_query(&r->store->sql, VIEW_WINDOW, id);
         sql_next(&r->store->sql, row);) {
        const size_t metrics = (size_t)sqlite3_column_int64(row, 2);
        picket_Window window;
        struct blob raw;
        struct error err;
        if (store_unpack_window(sql_slice(row, 0), metrics, &window, &raw, &err))
            json_object_set_new(alert, "window",
                                window_to_json(&window, sql_slice(row, 1).bytes, metrics));
        else
            log_warning(&err);
        free(raw.bytes);
    }
    return request_attach(r, alert, "peers", PEERS, id);
}

json_t *post_acknowledge(struct request *r)
{
    const int64_t id = request_id(r);
    const bool seen = !json_is_false(json_object_get(r->body, "acknowledged"));
    return request_changed(r, request_stands(r) && store_acknowledge(r->store, id, seen, &r->err));
}

json_t *post_clear(struct request *r)
{
    const int64_t id = request_id(r);
    return request_changed(r, request_stands(r) && store_clear(r->store, id, &r->err));
}

json_t *post_alert_label(struct request *r)
{
    const int64_t id = request_id(r);
    const char *label = request_member_text(r, "label", NULL);
    return request_changed(r, request_stands(r) && labels_set_alert(r->store, id, label, &r->err));
}
