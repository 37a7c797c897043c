#include "trainer/import/stage.h"

#include <math.h>
#include <stdlib.h>

#include "common/log.h"
#include "trainer/util/alloc.h"

bool stage_open(struct stage *stage, struct error *err)
{
    *stage = (struct stage){0};
    if (!sql_open(&stage->sql, "", "the temporary copy of the history (in $TMPDIR or /var/tmp)",
                  SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, err))
        return false;
    sql_script(&stage->sql, "PRAGMA page_size = 16384; PRAGMA cache_size = -16384;"
                            "PRAGMA journal_mode = OFF;"
                            "CREATE TABLE rows (node, time_ms, readings);"
                            "CREATE INDEX in_order ON rows (node, time_ms); BEGIN");
    stage->insert = sql_query(&stage->sql, "INSERT INTO rows VALUES (?, ?, ?)", NULL);
    return sql_check(&stage->sql, err);
}

void stage_close(struct stage *stage)
{
    sqlite3_finalize(stage->insert);
    sql_close(&stage->sql);
    name_set_free(&stage->metrics);
    for (size_t i = 0; i < stage->node_count; i++) {
        free(stage->nodes[i].name);
        free(stage->nodes[i].runs);
    }
    free(stage->nodes);
    for (size_t i = 0; i < stage->job_id_count; i++)
        free(stage->job_ids[i]);
    free(stage->job_ids);
}

bool stage_metric(struct stage *stage, const char *name, uint32_t *metric, struct error *err)
{
    if (strlen(name) > STAGE_MAX_NAME)
        return FAIL(err, "shorten it", "the metric name \"%.40s...\" is over %d bytes", name,
                    STAGE_MAX_NAME);
    *metric = (uint32_t)name_set_add(&stage->metrics, name);
    return *metric < STAGE_MAX_METRICS ||
           FAIL(err, "leave some out", "the history has more than %d metrics", STAGE_MAX_METRICS);
}

static struct staged_node *find_or_add_node(struct stage *stage, const char *name)
{
    size_t low = 0;
    for (size_t high = stage->node_count; low < high;) {
        const size_t middle = (low + high) / 2;
        const int order = strcmp(stage->nodes[middle].name, name);
        if (!order)
            return &stage->nodes[middle];
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    stage->nodes = must_grow(stage->nodes, stage->node_count, sizeof *stage->nodes);
    memmove(stage->nodes + low + 1, stage->nodes + low,
            (stage->node_count - low) * sizeof *stage->nodes);
    stage->nodes[low] = (struct staged_node){must_copy(name), stage->node_count++, INT64_MAX};
    return &stage->nodes[low];
}

bool stage_add(struct stage *stage, const char *node, int64_t time_ms,
               const struct reading *readings, size_t count, struct error *err)
{
    /* It will name a file of scores. */
    if (!*node || *node == '.' || strchr(node, '/') || strlen(node) > 240)
        return FAIL(err, "give each row a host name", "\"%.60s\" is not a usable node name", node);
    struct staged_node *staged = find_or_add_node(stage, node);
    if (stage->node_count > STAGE_MAX_NODES)
        return FAIL(err, "check the node column", "the history has more than %d nodes",
                    STAGE_MAX_NODES);
    staged->first_ms = time_ms < staged->first_ms ? time_ms : staged->first_ms;
    staged->last_ms = time_ms > staged->last_ms ? time_ms : staged->last_ms;
    for (size_t i = 0; i < count; i++)
        stage->seen[readings[i].metric] = true;
    sql_repeat(&stage->sql, stage->insert,
               SQL_VALUES(SQL_INT(staged->id), SQL_INT(time_ms),
                          SQL_BLOB(readings, count * sizeof *readings)));
    return sql_check(&stage->sql, err);
}

/* One wanted metric, during a scan. */
struct column {
    bool is_counter;
    double value; /* at the time being merged */
    double last;
    int64_t last_ms;
};

static bool is_counter(const char *name)
{
    static const char suffix[] = "_total";
    const size_t length = strcspn(name, "{"), size = sizeof suffix - 1;
    return length >= size && strncasecmp(name + length - size, suffix, size) == 0;
}

/* A counter that fell has restarted, and its rate is missing for that sample. */
static float settle(struct column *column, int64_t time_ms)
{
    double value = column->value;
    if (column->is_counter && !isnan(value)) {
        const double rise = value - column->last;
        const double seconds = (double)(time_ms - column->last_ms) / 1e3;
        column->last = value;
        column->last_ms = time_ms;
        value = rise >= 0 ? rise / seconds : NAN;
    }
    column->value = NAN;
    return fabs(value) <= __FLT_MAX__ ? (float)value : NAN;
}

bool stage_scan(struct stage *stage, const struct staged_node *node, const struct name_set *wanted,
                sample_visitor *visit, void *context, struct error *err)
{
    struct column *columns =
        must_alloc(wanted->count + 1, sizeof *columns); /* one for the unwanted */
    size_t *places = must_alloc(stage->metrics.count, sizeof *places);
    float *values = must_alloc(wanted->count, sizeof *values);
    for (size_t i = 0; i < wanted->count; i++)
        columns[i] = (struct column){is_counter(wanted->names[i]), NAN, NAN, 0};
    for (size_t i = 0; i < stage->metrics.count; i++) {
        const size_t place = name_set_find(wanted, stage->metrics.names[i]);
        places[i] = place == NAME_NOT_FOUND ? wanted->count : place;
    }

    sqlite3_stmt *row = SQL_QUERY(
        &stage->sql, "SELECT time_ms, readings FROM rows WHERE node = ? ORDER BY time_ms, rowid",
        SQL_INT(node->id));
    struct timeline timeline = timeline_start(node->runs, node->run_count);
    size_t clashes = 0;
    bool ok = true, more = sql_next(&stage->sql, row);
    while (ok && more) {
        const int64_t time_ms = sqlite3_column_int64(row, 0);
        for (; more && sqlite3_column_int64(row, 0) == time_ms; more = sql_next(&stage->sql, row)) {
            const struct slice blob = sql_slice(row, 1);
            const struct reading *readings = blob.bytes;
            for (size_t i = 0; i < blob.size / sizeof *readings; i++) {
                const size_t place = places[readings[i].metric];
                clashes += place < wanted->count && !isnan(columns[place].value) &&
                           columns[place].value != readings[i].value;
                columns[place].value = readings[i].value;
            }
        }
        for (size_t i = 0; i < wanted->count; i++)
            values[i] = settle(&columns[i], time_ms);
        const uint32_t job = timeline_at(&timeline, time_ms);
        ok = visit(context, &(struct sample){time_ms, job, values, timeline_only_job(&timeline)},
                   err);
    }
    if (more)
        sqlite3_finalize(row);
    if (clashes)
        log_line(
            "warning: %s has %zu readings that contradict another of the same time, and the later "
            "counts; check that each file or folder holds one node, or names the node in a column",
            node->name, clashes);
    free(columns);
    free(places);
    free(values);
    return sql_check(&stage->sql, err) && ok;
}
