#include "trainer/store/samples.h"

#include <stdlib.h>

#include "common/log.h"
#include "model_rt/format/model.h"
#include "proto/window.h"
#include "trainer/store/spread.h"
#include "trainer/util/alloc.h"

static int64_t commonest_interval(struct sql *sql, const char *group)
{
    return SQL_RUN(
        sql,
        "SELECT interval_ms FROM nodes WHERE training_samples > 0 AND grp = ?"
        " GROUP BY interval_ms ORDER BY count(*) DESC, sum(training_samples) DESC LIMIT 1",
        SQL_TEXT(group));
}

static void add_metrics(struct sql *sql, const char *group, struct dataset *dataset)
{
    sqlite3_stmt *row =
        SQL_QUERY(sql,
                  "SELECT names FROM schemas WHERE id IN"
                  " (SELECT schema FROM training WHERE interval_ms = ? AND grp = ?)",
                  SQL_INT(dataset->interval_ms), SQL_TEXT(group));
    while (sql_next(sql, row))
        name_set_add_run(&dataset->metrics, sql_slice(row, 0).bytes, sql_slice(row, 0).size);
}

/* A node that moved between trainers is one series. */
static struct series *series_of(struct dataset *dataset, size_t earlier_stores_count,
                                const char *node)
{
    if (dataset->count && strcmp(dataset->series[dataset->count - 1].node, node) == 0)
        return &dataset->series[dataset->count - 1];
    for (size_t i = 0; i < earlier_stores_count && i < dataset->count; i++)
        if (strcmp(dataset->series[i].node, node) == 0)
            return &dataset->series[i];
    return dataset_add_series(dataset, node);
}

void dataset_add_window(struct dataset *dataset, struct series *series, const picket_Window *window,
                        const char *names, size_t metrics)
{
    size_t places[WIRE_MAX_METRICS];
    for (size_t i = 0; i < metrics; i++, names = mrt_next_name(names))
        places[i] = name_set_find(&dataset->metrics, names);
    for (size_t sample = 0; sample < window_samples(window); sample++) {
        float *values = dataset_add_sample(dataset, series, window_time(window, sample));
        series->jobs[series->count - 1] = window_job(window, sample);
        for (size_t i = 0; i < metrics; i++)
            if (places[i] != NAME_NOT_FOUND)
                values[places[i]] = window_value(window, sample, i);
    }
}

static const char one_window[] =
    "SELECT nodes.name, schemas.names, schemas.metrics, frame FROM training"
    " JOIN nodes ON nodes.id = node JOIN schemas ON schemas.id = schema WHERE training.id = ?";

/* Few stretches are sent for training, so a false alert's own window is often all there is of it.
 */
static const char false_windows[] =
    "SELECT nodes.name, schemas.names, schemas.metrics, frame FROM nodes"
    " CROSS JOIN alerts a ON a.node = nodes.id JOIN schemas ON schemas.id = schema"
    " WHERE nodes.id IN (SELECT node FROM labelled WHERE label = 'false') AND interval_ms = ?1"
    " AND grp = ?3 AND frame NOT NULL AND " CALLED_FALSE " AND " NOT_CALLED_A_FAULT(
        "a.node", "a.start_ms - 60 * ?1",
        "a.start_ms + 60 * ?1") " ORDER BY a.id DESC LIMIT min(?2 / 500, 1000)";

/* A window's node may be among the first `earlier` series, or else is the last or a new one. */
static void add_windows(struct sql *sql, sqlite3_stmt *row, struct dataset *dataset, size_t earlier)
{
    while (sql_next(sql, row)) {
        const size_t metrics = (size_t)sqlite3_column_int64(row, 2);
        picket_Window window;
        struct blob raw;
        struct error err;
        if (store_unpack_window(sql_slice(row, 3), metrics, &window, &raw, &err))
            dataset_add_window(dataset, series_of(dataset, earlier, sql_text(row, 0)), &window,
                               sql_slice(row, 1).bytes, metrics);
        else
            log_line("warning: left out samples of %s: %s", sql_text(row, 0), err.cause);
        free(raw.bytes);
    }
}

static void add_samples(struct sql *sql, const char *group, struct dataset *dataset,
                        size_t capacity)
{
    const size_t earlier = dataset->count;
    int64_t *windows;
    const size_t count = spread_choose(sql, group, dataset->interval_ms, capacity, &windows);
    for (size_t i = 0; i < count; i++)
        add_windows(sql, SQL_QUERY(sql, one_window, SQL_INT(windows[i])), dataset, earlier);
    free(windows);
    add_windows(sql,
                SQL_QUERY(sql, false_windows, SQL_INT(dataset->interval_ms), SQL_INT(capacity),
                          SQL_TEXT(group)),
                dataset, SIZE_MAX);
}

/* Patterns' IDs are each store's own, so only one store gives its pins. */
static void add_annotations(struct sql *sql, struct dataset *dataset, bool pins)
{
    struct series *series = NULL;
    sqlite3_stmt *row = SQL_QUERY(
        sql,
        "SELECT name, start_ms, end_ms, ?1 FROM labelled JOIN nodes ON id = node WHERE label = "
        "'false'"
        " UNION ALL SELECT node, start_ms, end_ms, pattern FROM pins WHERE ?2 ORDER BY 1, 2",
        SQL_INT(ANNOTATION_HEALTHY), SQL_INT(pins));
    while (sql_next(sql, row)) {
        const struct annotation annotation = {sqlite3_column_int64(row, 1),
                                              sqlite3_column_int64(row, 2),
                                              sqlite3_column_int64(row, 3)};
        for (size_t i = 0;
             i < dataset->count && (!series || strcmp(series->node, sql_text(row, 0)) != 0); i++)
            series = &dataset->series[i];
        if (series && strcmp(series->node, sql_text(row, 0)) == 0)
            APPEND(series->annotations, series->annotation_count) = annotation;
    }
}

void store_list_groups(struct store *store, struct name_set *groups)
{
    sqlite3_stmt *row =
        sql_query(&store->sql, "SELECT DISTINCT grp FROM nodes WHERE training_samples > 0", NULL);
    while (sql_next(&store->sql, row))
        name_set_add(groups, sql_text(row, 0));
}

bool stores_to_dataset(struct store *stores, size_t count, const char *group,
                       struct dataset *dataset, struct error *err)
{
    const bool given_metrics = dataset->metrics.count != 0;
    for (size_t i = 0; i < count; i++) {
        sql_script(&stores[i].sql,
                   "BEGIN"); /* windows that arrive meanwhile may have other metrics */
        if (!dataset->interval_ms)
            dataset->interval_ms = commonest_interval(&stores[i].sql, group);
        if (!given_metrics)
            add_metrics(&stores[i].sql, group, dataset);
    }
    name_set_sort(&dataset->metrics);
    bool ok = dataset_check_metrics(dataset, err);
    for (size_t i = 0; i < count; i++) {
        if (ok) {
            add_samples(&stores[i].sql, group, dataset, dataset_capacity(dataset) / count);
            add_annotations(&stores[i].sql, dataset, !i);
        }
        ok &= sql_commit(&stores[i].sql, err);
    }
    for (size_t i = 0; i < dataset->count; i++)
        if (dataset->series[i].annotation_count)
            series_sort(dataset, &dataset->series[i]);
    return ok;
}

void store_visit_labelled_windows(struct store *store, const char *group,
                                  void (*visit)(void *context, const struct dataset *window,
                                                bool fault),
                                  void *context)
{
    sqlite3_stmt *row = SQL_QUERY(
        &store->sql,
        "SELECT name, label = 'fault', frame, names, schemas.metrics FROM alerts"
        " JOIN nodes ON nodes.id = alerts.node JOIN schemas ON schemas.id = schema"
        " WHERE label NOT NULL AND frame NOT NULL AND grp = ? ORDER BY alerts.id DESC LIMIT 1000",
        SQL_TEXT(group));
    while (sql_next(&store->sql, row)) {
        const struct slice names = sql_slice(row, 3);
        const size_t metrics = (size_t)sqlite3_column_int64(row, 4);
        struct dataset samples = {0};
        picket_Window window;
        struct blob raw;
        name_set_add_run(&samples.metrics, names.bytes, names.size);
        if (store_unpack_window(sql_slice(row, 2), metrics, &window, &raw, &(struct error){0})) {
            dataset_add_window(&samples, dataset_add_series(&samples, sql_text(row, 0)), &window,
                               names.bytes, metrics);
            visit(context, &samples, sqlite3_column_int(row, 1));
        }
        free(raw.bytes);
        dataset_free(&samples);
    }
}
