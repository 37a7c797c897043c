#include "trainer/import/stretches.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "trainer/util/alloc.h"

/* The GPU that a name such as power{gpu="0"} belongs to, or FEED_MAX_GPUS. */
static size_t gpu_of(struct stretches *feed, const char *name)
{
    const char *at = strcasestr(name, "{gpu=\"");
    at = at ? at : strcasestr(name, ",gpu=\"");
    if (!at || !strchr(name, '{'))
        return FEED_MAX_GPUS;
    struct gpu_name found = {0};
    at += strlen("{gpu=\"");
    snprintf(found.label, sizeof found.label, "%.*s", (int)strcspn(at, "\""), at);
    size_t gpu = 0;
    while (gpu < feed->gpus && strcmp(feed->gpu_names[gpu].label, found.label) != 0)
        gpu++;
    if (gpu == feed->gpus && gpu < FEED_MAX_GPUS)
        feed->gpu_names[feed->gpus++] = found;
    return gpu;
}

/* Run twice: the places are right once all the names are known. */
static void place_metrics(struct stretches *feed)
{
    struct columns *columns = &feed->columns;
    for (size_t i = 0; i < feed->stage->metrics.count; i++) {
        const char *name = feed->stage->metrics.names[i];
        const size_t gpu = gpu_of(feed, name);
        char family[STAGE_MAX_NAME + 1];
        snprintf(family, sizeof family, "%.*s", (int)strcspn(name, "{"), name);
        if (!feed->stage->seen[i])
            feed->cells[i] = SIZE_MAX;
        else if (gpu == FEED_MAX_GPUS)
            feed->cells[i] = name_set_add(&columns->node, name);
        else
            feed->cells[i] = name_set_add(&columns->gpu, family) + columns->node.count +
                             gpu * feed->columns.gpu.count;
    }
}

void stretches_open(struct stretches *feed, struct stage *stage, int64_t length_ms)
{
    *feed = (struct stretches){stage, length_ms};
    NEW(feed->cells, stage->metrics.count);
    place_metrics(feed);
    name_set_sort(&feed->columns.node);
    name_set_sort(&feed->columns.gpu);
    qsort(feed->gpu_names, feed->gpus, sizeof *feed->gpu_names, gpu_names_by_label);
    place_metrics(feed);
}

void stretches_close(struct stretches *feed)
{
    columns_free(&feed->columns);
    free(feed->cells);
}

struct averager {
    const struct stretches *feed;
    stretch_visitor *visit;
    void *context;
    struct stretch stretch;
    size_t cells, samples;
    struct sum {
        double total, count;
    } * sums;
    float *means;
};

static void finish_stretch(struct averager *a)
{
    for (size_t i = 0; i < a->cells; i++) {
        a->means[i] = a->sums[i].count > 0 ? (float)(a->sums[i].total / a->sums[i].count) : NAN;
        a->sums[i] = (struct sum){0};
    }
    if (a->samples)
        a->visit(a->context, &a->stretch);
    a->samples = 0;
}

static bool add_sample(void *context, const struct sample *sample, struct error *err)
{
    (void)err;
    struct averager *a = context;
    const struct stretches *feed = a->feed;
    if (a->samples && sample->time_ms >= a->stretch.end_ms)
        finish_stretch(a);
    if (!a->samples++) {
        a->stretch.start_ms = sample->time_ms - sample->time_ms % feed->length_ms;
        a->stretch.end_ms = a->stretch.start_ms + feed->length_ms;
        a->stretch.job = sample->only_job;
    } else if (strcmp(a->stretch.job, sample->only_job) != 0) {
        a->stretch.job = "";
    }
    for (size_t i = 0; i < feed->stage->metrics.count; i++) {
        if (feed->cells[i] != SIZE_MAX && !isnan(sample->values[i])) {
            a->sums[feed->cells[i]].total += sample->values[i];
            a->sums[feed->cells[i]].count++;
        }
    }
    return true;
}

bool stretches_visit(struct stretches *feed, const struct staged_node *node, stretch_visitor *visit,
                     void *context, struct error *err)
{
    const struct columns *columns = &feed->columns;
    struct averager a = {feed, visit, context,
                         .cells = columns->node.count + feed->gpus * columns->gpu.count};
    NEW(a.sums, a.cells);
    NEW(a.means, a.cells);
    a.stretch = (struct stretch){node->id,
                                 node->name,
                                 .score = NAN,
                                 .values = a.means,
                                 .gpus = feed->gpus,
                                 .gpu_names = feed->gpu_names,
                                 .gpu_values = a.means + columns->node.count};
    const bool ok = stage_scan(feed->stage, node, &feed->stage->metrics, add_sample, &a, err);
    finish_stretch(&a);
    free(a.sums);
    free(a.means);
    return ok;
}

/* The history comes a node at a time. The stage's database sorts it by time, in a fixed amount of
 * memory. */
struct sorter {
    struct sql *sql;
    size_t place, bytes;
};

static void put_aside(void *context, const struct stretch *s)
{
    const struct sorter *sorter = context;
    if (*s->job)
        SQL_RUN(sorter->sql, "INSERT INTO rounds VALUES (?, ?, ?, ?)", SQL_INT(s->start_ms),
                SQL_INT(sorter->place), SQL_TEXT(s->job), SQL_BLOB(s->values, sorter->bytes));
}

bool stretches_visit_by_time(struct stretches *feed, stretch_visitor *visit, void *context,
                             struct error *err)
{
    struct stage *stage = feed->stage;
    struct sorter sorter = {&stage->sql};
    sorter.bytes =
        (feed->columns.node.count + feed->gpus * feed->columns.gpu.count) * sizeof(float);
    if (!sorter.bytes)
        return FAIL(err, "check its columns", "the history has times, but no values");
    sql_script(sorter.sql, "CREATE TABLE rounds (start_ms, node, job, means)");
    for (; sorter.place < stage->node_count; sorter.place++)
        if (!stretches_visit(feed, &stage->nodes[sorter.place], put_aside, &sorter, err))
            return false;

    float *values = must_alloc(sorter.bytes, 1);
    sqlite3_stmt *row = sql_query(sorter.sql, "SELECT * FROM rounds ORDER BY 1, 2", NULL);
    while (sql_next(sorter.sql, row)) {
        const size_t place = (size_t)sqlite3_column_int64(row, 1);
        memcpy(values, sql_slice(row, 3).bytes, sorter.bytes);
        visit(context,
              &(struct stretch){place, stage->nodes[place].name,
                                .start_ms = sqlite3_column_int64(row, 0), .job = sql_text(row, 2),
                                .values = values, .gpus = feed->gpus, .gpu_names = feed->gpu_names,
                                .gpu_values = values + feed->columns.node.count});
    }
    free(values);
    return sql_check(sorter.sql, err);
}
