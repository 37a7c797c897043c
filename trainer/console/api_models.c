/* The routes of models, trainings and the forecast. */
#include "trainer/console/request.h"
#include "trainer/models/retrain.h"

json_t *get_forecast(struct request *r)
{
    json_t *row = request_row(
        r, "forecast",
        "SELECT (SELECT json_set(result, '$.made', made_ms / 1e3) FROM forecast) AS 'all:json'",
        NULL);
    json_t *forecast = json_object_get(row, "all");
    forecast = json_is_object(forecast) ? json_incref(forecast) : json_pack("{s:n}", "made");
    json_decref(row);
    return forecast;
}

json_t *get_models(struct request *r)
{
    return request_page(r, VIEW_MODELS " ORDER BY version DESC", NULL);
}

json_t *get_model(struct request *r)
{
    const struct sql_value *version = SQL_VALUES(SQL_INT(request_id(r)));
    return request_attach(
        r, request_row(r, "model", VIEW_MODELS " AND version = ?", version), "canaries",
        "SELECT name AS node, " STORE_STATE " AS state, model = (SELECT id FROM models"
        " WHERE version = ?1) AS 'running:bool' FROM nodes WHERE canary = ?1 ORDER BY name",
        version);
}

json_t *get_dropped(struct request *r)
{
    return request_page(
        r,
        "SELECT node, start_ms AS 'start:time', end_ms AS 'end:time', samples FROM dropped"
        " WHERE version = ? ORDER BY samples DESC, node, start_ms",
        SQL_VALUES(SQL_INT(request_id(r))));
}

/* It names its version, so that a second click does not withdraw a second model. */
json_t *post_rollback(struct request *r)
{
    const int64_t version = request_id(r);
    json_t *model = request_row(r, "model", "SELECT grp FROM models WHERE version = ?",
                                SQL_VALUES(SQL_INT(version)));
    const bool ok =
        model && store_rollback(r->store, json_string_value(json_object_get(model, "grp")), version,
                                &r->err);
    json_decref(model);
    return request_changed(r, ok);
}

json_t *get_trainings(struct request *r)
{
    return request_page(
        r,
        "SELECT nullif(grp, '') AS 'group', count(*) AS nodes, sum(training_samples) AS samples,"
        " asked_ms AS 'asked:time', CASE WHEN asked_ms IS NULL THEN NULL WHEN ended_ms IS NULL "
        "THEN 'running'"
        " WHEN failure IS NULL THEN 'done' ELSE 'failed' END AS state, failure"
        " FROM nodes LEFT JOIN trainings USING (grp) GROUP BY grp ORDER BY grp",
        NULL);
}

json_t *post_training(struct request *r)
{
    const char *group = request_member_text(r, "group", "");
    return request_changed(r, request_stands(r) && retrain_ask(r->store, group, &r->err));
}
