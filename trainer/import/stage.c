#include "trainer/import/stage.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/hash.h"
#include "common/log.h"
#include "common/text.h"
#include "trainer/import/rounds.h"
#include "trainer/util/alloc.h"

enum { STEPS_MEASURED = 100000 };

bool stage_open(struct stage *stage, struct error *err)
{
    *stage = (struct stage){.streams = must_exist(json_object())};
    if (!sql_open(&stage->sql, "", "the temporary copy of the history (in $TMPDIR or /var/tmp)",
                  SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, err))
        return false;
    sql_script(&stage->sql, "PRAGMA page_size = 16384; PRAGMA cache_size = -16384;"
                            "PRAGMA journal_mode = OFF;"
                            "CREATE TABLE rows (node, time_ms, stream, readings);"
                            "CREATE INDEX in_order ON rows (node, time_ms); BEGIN");
    stage->insert = sql_query(&stage->sql, "INSERT INTO rows VALUES (?, ?, ?, ?)", NULL);
    return sql_check(&stage->sql, err);
}

void stage_close(struct stage *stage)
{
    sqlite3_finalize(stage->insert);
    sql_close(&stage->sql);
    json_decref(stage->streams);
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
        return FAIL(err, "shorten it, or --exclude it or one of its labels",
                    "the metric name \"%.100s...\" is over %d bytes", name, STAGE_MAX_NAME);
    *metric = (uint32_t)name_set_add(&stage->metrics, name);
    return *metric < STAGE_MAX_METRICS ||
           FAIL(err, "leave some out with --exclude, which also takes a label",
                "the history has more than %d metrics", STAGE_MAX_METRICS);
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

/* The order of the metrics makes no difference. */
static json_int_t find_or_add_stream(struct stage *stage, const struct reading *readings,
                                     size_t count)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t metric = readings[i].metric & ~READING_IS_RATE;
        const uint64_t hash = hash_fnv1a(&metric, sizeof metric);
        sum += (hash ^ hash >> 29) * hash;
    }
    char key[20];
    snprintf(key, sizeof key, "%" PRIx64, sum);
    if (!json_object_get(stage->streams, key))
        json_object_set_new(stage->streams, key,
                            json_integer((json_int_t)json_object_size(stage->streams)));
    return json_integer_value(json_object_get(stage->streams, key));
}

bool stage_add(struct stage *stage, const char *node, int64_t time_ms, struct reading *readings,
               size_t count, struct error *err)
{
    char name[241];
    /* It will name a file of scores. */
    if (!*node || *node == '.' || strchr(node, '/') || strlen(node) >= sizeof name)
        return FAIL(err, "give each row a host name", "\"%.60s\" is not a usable node name", node);
    memcpy(name, node, strlen(node) + 1);
    text_defang(name);
    struct staged_node *staged = find_or_add_node(stage, name);
    if (stage->node_count > STAGE_MAX_NODES)
        return FAIL(err, "name the nodes' column with --node-column",
                    "the history has more than %d nodes", STAGE_MAX_NODES);
    staged->first_ms = time_ms < staged->first_ms ? time_ms : staged->first_ms;
    staged->last_ms = time_ms > staged->last_ms ? time_ms : staged->last_ms;
    const json_int_t stream = find_or_add_stream(stage, readings, count);
    size_t known = 0;
    for (size_t i = 0; i < count; i++) {
        if (!isnan(readings[i].value)) {
            stage->seen[readings[i].metric & ~READING_IS_RATE] = true;
            readings[known++] = readings[i];
        }
    }
    sql_repeat(&stage->sql, stage->insert,
               SQL_VALUES(SQL_INT(staged->id), SQL_INT(time_ms), SQL_INT(stream),
                          SQL_BLOB(readings, known * sizeof *readings)));
    return sql_check(&stage->sql, err);
}

static int by_length(const void *a, const void *b)
{
    const int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

enum between { BETWEEN_ROWS_OF_A_STREAM, BETWEEN_SAMPLES };

/* A percentile of the first steps, or 0. Between samples it goes on, to count them. */
static int64_t measure_step(struct stage *stage, enum between between, size_t percent)
{
    struct rounds rounds = rounds_open(json_object_size(stage->streams), stage->round_ms);
    int64_t *steps = must_alloc(STEPS_MEASURED, sizeof *steps), node = -1;
    size_t count = 0;
    sqlite3_stmt *row = sql_query(
        &stage->sql, "SELECT node, time_ms, stream FROM rows ORDER BY node, time_ms, rowid", NULL);
    while (sql_next(&stage->sql, row)) {
        const bool same_node = node == sqlite3_column_int64(row, 0);
        const int64_t time_ms = sqlite3_column_int64(row, 1), since_ms = time_ms - rounds.start_ms;
        const size_t stream = (size_t)sqlite3_column_int64(row, 2);
        node = sqlite3_column_int64(row, 0);
        if (!same_node)
            rounds_restart(&rounds);
        int64_t step_ms = rounds_stream_step(&rounds, stream, time_ms);
        const bool begins = rounds_take(&rounds, stream, time_ms);
        if (between == BETWEEN_SAMPLES)
            step_ms = begins && same_node ? since_ms : 0;
        if (step_ms && count < STEPS_MEASURED)
            steps[count++] = step_ms;
        if (count == STEPS_MEASURED && between != BETWEEN_SAMPLES) {
            sqlite3_finalize(row);
            break;
        }
    }
    qsort(steps, count, sizeof *steps, by_length);
    const int64_t step_ms = steps[count * percent / 100];
    stage->samples = rounds.number;
    free(steps);
    rounds_close(&rounds);
    return step_ms;
}

/* A round lasts a little less than the quickest sampler takes to come again. */
bool stage_finish(struct stage *stage, struct error *err)
{
    if (json_object_size(stage->streams) > 1)
        stage->round_ms = measure_step(stage, BETWEEN_ROWS_OF_A_STREAM, 10) * 9 / 10;
    stage->interval_ms = measure_step(stage, BETWEEN_SAMPLES, 50);
    return sql_check(&stage->sql, err);
}

/* One wanted metric, during a scan. */
struct column {
    bool is_counter, is_rate;
    double value, last; /* in the round being merged, and the counter's before it */
    int64_t time_ms, last_ms;
};

/* By Prometheus's custom, or as nvidia-smi names its counts of errors. */
bool stage_is_counter(const char *metric)
{
    static const char suffix[] = "_total", prefix[] = "ecc.errors.";
    const size_t length = strcspn(metric, "{"), size = sizeof suffix - 1;
    return (length >= size && strncasecmp(metric + length - size, suffix, size) == 0) ||
           strncmp(metric, prefix, sizeof prefix - 1) == 0;
}

/* A counter that fell has restarted, and its rate is missing for that sample. */
static float settle(struct column *column)
{
    double value = column->value;
    if (column->is_rate) {
        column->last = NAN;
    } else if (column->is_counter && !isnan(value)) {
        const double rise = value - column->last;
        const double seconds = (double)(column->time_ms - column->last_ms) / 1e3;
        column->last = value;
        column->last_ms = column->time_ms;
        value = rise >= 0 ? rise / seconds : NAN;
    }
    column->value = NAN;
    return fabs(value) <= __FLT_MAX__ ? (float)value : NAN;
}

/* Returns how many of the row's readings contradict an earlier one. */
static size_t merge_row(struct column *columns, size_t count, const size_t *places,
                        struct slice blob, int64_t time_ms)
{
    const struct reading *readings = blob.bytes;
    size_t clashes = 0;
    for (size_t i = 0; i < blob.size / sizeof *readings; i++) {
        const size_t place = places[readings[i].metric & ~READING_IS_RATE];
        if (place >= count)
            continue;
        struct column *column = &columns[place];
        clashes += !isnan(column->value) && column->value != readings[i].value;
        column->value = readings[i].value;
        column->is_rate = readings[i].metric & READING_IS_RATE;
        column->time_ms = time_ms;
    }
    return clashes;
}

static bool begins_round(struct rounds *rounds, sqlite3_stmt *row)
{
    return rounds_take(rounds, (size_t)sqlite3_column_int64(row, 1), sqlite3_column_int64(row, 0));
}

bool stage_scan(struct stage *stage, const struct staged_node *node, const struct name_set *wanted,
                sample_visitor *visit, void *context, struct error *err)
{
    struct column *columns = must_alloc(wanted->count, sizeof *columns);
    size_t *places = must_alloc(stage->metrics.count, sizeof *places);
    float *values = must_alloc(wanted->count, sizeof *values);
    for (size_t i = 0; i < wanted->count; i++)
        columns[i] = (struct column){stage_is_counter(wanted->names[i]), false, NAN, NAN};
    for (size_t i = 0; i < stage->metrics.count; i++)
        places[i] = name_set_find(wanted, stage->metrics.names[i]);

    sqlite3_stmt *row = SQL_QUERY(
        &stage->sql,
        "SELECT time_ms, stream, readings FROM rows WHERE node = ? ORDER BY time_ms, rowid",
        SQL_INT(node->id));
    struct timeline timeline = timeline_start(node->runs, node->run_count);
    struct rounds rounds = rounds_open(json_object_size(stage->streams), stage->round_ms);
    size_t clashes = 0;
    bool ok = true, more = sql_next(&stage->sql, row);
    if (more)
        begins_round(&rounds, row);
    while (ok && more) {
        const int64_t time_ms = rounds.start_ms;
        do {
            clashes += merge_row(columns, wanted->count, places, sql_slice(row, 2),
                                 sqlite3_column_int64(row, 0));
            more = sql_next(&stage->sql, row);
        } while (more && !begins_round(&rounds, row));
        for (size_t i = 0; i < wanted->count; i++)
            values[i] = settle(&columns[i]);
        const uint32_t job = timeline_at(&timeline, time_ms);
        ok = visit(context, &(struct sample){time_ms, job, values, timeline_only_job(&timeline)},
                   err);
    }
    if (more)
        sqlite3_finalize(row);
    if (clashes)
        log_line(
            "warning: %s has %zu readings that contradict another of the same time, and the later "
            "counts; say what tells them apart with --node-column, --device-column or "
            "--node-in-name",
            node->name, clashes);
    rounds_close(&rounds);
    free(columns);
    free(places);
    free(values);
    return sql_check(&stage->sql, err) && ok;
}
