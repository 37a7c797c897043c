#include "trainer/store/views.h"

#include <stdlib.h>

#include "proto/host/clock.h"
#include "proto/rows.h"
#include "proto/window.h"
#include "trainer/alloc.h"

/* A column is named for its key, with a suffix for how to write it if that is not plain. */
static json_t *column_value(sqlite3_stmt *row, int column, const char *form)
{
    const int type = sqlite3_column_type(row, column);
    const int64_t integer = sqlite3_column_int64(row, column);
    if (type == SQLITE_NULL)
        return json_null();
    if (strcmp(form, ":time") == 0)
        return json_time(integer);
    if (strcmp(form, ":model") == 0)
        return json_model_id((uint64_t)integer);
    if (strcmp(form, ":bool") == 0)
        return json_boolean(integer);
    if (strcmp(form, ":json") == 0)
        return json_loads(sql_text(row, column), 0, NULL);
    if (type == SQLITE_TEXT)
        return json_string(sql_text(row, column));
    return type == SQLITE_FLOAT ? json_float(sqlite3_column_double(row, column))
                                : json_integer(integer);
}

static json_t *collect(struct sql *sql, sqlite3_stmt *row, struct fault *why)
{
    json_t *objects = json_array();
    while (sql_next(sql, row)) {
        json_t *object = json_object();
        for (int column = 0; column < sqlite3_column_count(row); column++) {
            const char *name = sqlite3_column_name(row, column), *form = strchrnul(name, ':');
            json_object_setn_new(object, name, (size_t)(form - name),
                                 column_value(row, column, form));
        }
        json_array_append_new(objects, object);
    }
    if (sql_check(sql, why))
        return objects;
    json_decref(objects);
    return NULL;
}

json_t *view_nodes(struct store *store, struct fault *why)
{
    return collect(
        &store->sql,
        SQL_QUERY(
            &store->sql,
            "SELECT name AS node, " STORE_STATE " AS state,"
            " last_seen_ms AS 'last_seen:time', model AS 'model:model', reports, score, kernel,"
            " interval_ms / 1000.0 AS interval, training_samples, nullif(grp, '') AS 'group',"
            " (SELECT sum(dropped) FROM streams WHERE node = nodes.id) AS dropped_reports,"
            " until_ms AS 'silenced_until:time', reason AS silenced_for,"
            " iif(" STORE_HAS_TWIN ", 'duplicate name: " STORE_TWIN_MESSAGE "', problem) AS problem"
            " FROM nodes LEFT JOIN silences ON silences.node = name AND until_ms > ? ORDER BY name",
            SQL_INT(clock_wall_ms())),
        why);
}

json_t *view_alerts_where(struct store *store, const char *rest, const struct sql_value *values,
                          struct fault *why)
{
    char text[2048];
    snprintf(
        text, sizeof text,
        "SELECT alerts.id AS id, name AS node, kind, severity, start_ms AS 'start:time',"
        " end_ms AS 'end:time', job, metrics AS 'metrics:json', message, device, blame, remedy,"
        " count, alerts.score AS score, threshold, alerts.model AS 'model:model',"
        " alerts.kernel AS kernel, action, label, changed AS revision, drill AS 'drill:bool',"
        " cause FROM alerts LEFT JOIN nodes ON nodes.id = alerts.node WHERE %s",
        rest);
    return collect(&store->sql, sql_query(&store->sql, text, values), why);
}

json_t *view_alerts(struct store *store, struct fault *why)
{
    return view_alerts_where(store, "cause IS NULL ORDER BY alerts.id", NULL, why);
}

json_t *view_all_alerts(struct store *store, struct fault *why)
{
    return view_alerts_where(store, "1 ORDER BY alerts.id", NULL, why);
}

json_t *view_models(struct store *store, struct fault *why)
{
    return collect(
        &store->sql,
        sql_query(&store->sql,
                  "SELECT version, id AS 'model:model',"
                  " CASE WHEN withdrawn THEN 'withdrawn' WHEN stage NOT NULL THEN stage"
                  "  WHEN version IN (SELECT version FROM current_model) THEN 'current'"
                  "  ELSE 'previous' END AS state,"
                  " published_ms AS 'published:time', origin, samples, metrics,"
                  " nullif(grp, '') AS 'group', interval_ms / 1000.0 AS interval,"
                  " (SELECT count(*) FROM baselines WHERE version = models.version) AS baselines,"
                  " (SELECT count(*) FROM nodes WHERE model = models.id) AS nodes, note"
                  " FROM models WHERE stage IS NOT 'draft' ORDER BY version",
                  NULL),
        why);
}

static void print_window(const picket_Window *window, struct slice names, size_t metrics, FILE *to)
{
    const size_t room = 2 * names.size + ROWS_NUMBER_CHARS * (metrics + 1);
    char *line = must_alloc(room, 1);
    float *values = must_alloc(metrics, sizeof *values);
    struct text out = text_in(line, room);
    rows_history_header(&out, names.bytes, metrics);
    fputs(line, to);
    for (size_t sample = 0; sample < window_samples(window); sample++) {
        for (size_t i = 0; i < metrics; i++)
            values[i] = window_value(window, sample, i);
        out = text_in(line, room);
        rows_history(&out, window_time(window, sample), values, metrics);
        fputs(line, to);
    }
    free(values);
    free(line);
}

bool view_flagged_window(struct store *store, int64_t alert, FILE *to, struct fault *why)
{
    bool ok = FAIL(why, "`picket alerts DIR` lists them", "there is no alert %lld with a window",
                   (long long)alert);
    sqlite3_stmt *row = SQL_QUERY(
        &store->sql,
        "SELECT frame, names, schemas.metrics FROM alerts JOIN schemas ON schemas.id = schema"
        " WHERE alerts.id = ? AND frame NOT NULL",
        SQL_INT(alert));
    while (sql_next(&store->sql, row)) {
        const size_t metrics = (size_t)sqlite3_column_int64(row, 2);
        picket_Window window;
        struct blob raw;
        ok = store_unpack_window(sql_slice(row, 0), metrics, &window, &raw, why);
        if (ok)
            print_window(&window, sql_slice(row, 1), metrics, to);
        free(raw.bytes);
    }
    return sql_check(&store->sql, why) && ok;
}
