/* What operators see of the store, as arrays of JSON objects. Each returns null on failure. */
#ifndef TRAINER_STORE_VIEWS_H
#define TRAINER_STORE_VIEWS_H

#include "trainer/store/patterns.h"
#include "trainer/util/json.h"

/* At the time ?1. */
#define VIEW_NODES                                                                                 \
    "SELECT name AS node, " STORE_STATE " AS state,"                                               \
    " last_seen_ms AS 'last_seen:time', model AS 'model:model', reports, score, kernel,"           \
    " interval_ms / 1000.0 AS interval, training_samples, nullif(grp, '') AS 'group',"             \
    " (SELECT sum(dropped) FROM streams WHERE node = nodes.id) AS dropped_reports,"                \
    " until_ms AS 'silenced_until:time', reason AS silenced_for,"                                  \
    " iif(" STORE_HAS_DUPLICATE ", 'duplicate name: " STORE_DUPLICATE_MESSAGE                      \
    "', problem) AS problem,"                                                                      \
    " jobs AS job, " VIEW_PATTERN " AS pattern, failing"                                           \
    " FROM nodes LEFT JOIN silences ON silences.node = name AND until_ms > ?1"
#define VIEW_PATTERN                                                                               \
    "(SELECT " PATTERN_NAME " FROM model_patterns WHERE number = nodes.pattern"                    \
    " AND version = (SELECT max(version) FROM models WHERE id = nodes.model))"

#define VIEW_ALERTS                                                                                \
    "SELECT alerts.id AS id, name AS node, kind, severity, start_ms AS 'start:time',"              \
    " end_ms AS 'end:time', job, metrics AS 'metrics:json', message, device, blame, remedy,"       \
    " count, alerts.score AS score, threshold, alerts.model AS 'model:model',"                     \
    " alerts.kernel AS kernel, action, label, changed AS revision, drill AS 'drill:bool', cause,"  \
    " acknowledged_ms AS 'acknowledged:time', cleared_ms AS 'cleared:time'"                        \
    " FROM alerts LEFT JOIN nodes ON nodes.id = alerts.node"

/* Of the alert ?1: its frame, and the names and the number of its metrics. */
#define VIEW_WINDOW                                                                                \
    "SELECT frame, names, schemas.metrics FROM alerts JOIN schemas ON schemas.id = schema"         \
    " WHERE alerts.id = ? AND frame NOT NULL"

#define VIEW_MODELS                                                                                \
    "SELECT version, id AS 'model:model',"                                                         \
    " CASE WHEN withdrawn THEN 'withdrawn' WHEN stage NOT NULL THEN stage"                         \
    "  WHEN version IN (SELECT version FROM current_model) THEN 'current'"                         \
    "  ELSE 'previous' END AS state,"                                                              \
    " published_ms AS 'published:time', origin, samples, metrics,"                                 \
    " nullif(grp, '') AS 'group', interval_ms / 1000.0 AS interval,"                               \
    " (SELECT count(*) FROM baselines WHERE version = models.version) AS baselines,"               \
    " (SELECT count(*) FROM nodes WHERE model = models.id) AS nodes, note"                         \
    " FROM models WHERE stage IS NOT 'draft'"

/* A column is named for its key, with a suffix for how to write it if that is not plain: :time,
 * :model, :bool or :json. */
json_t *view_query(struct store *store, const char *query, const struct sql_value *values,
                   struct error *err);

typedef json_t *store_view(struct store *store, struct error *err);

/* Only view_all_alerts has those that a shared cause stands for. */
store_view view_nodes, view_alerts, view_all_alerts, view_models;

/* `rest` is SQL, and follows WHERE. */
json_t *view_alerts_where(struct store *store, const char *rest, const struct sql_value *values,
                          struct error *err);

/* Prints an alert's flagged window as history. */
bool view_flagged_window(struct store *store, int64_t alert, FILE *to, struct error *err);

#endif
