#include "trainer/history/history.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "proto/host/clock.h"
#include "proto/host/files.h"
#include "proto/host/log.h"

enum { STRETCH_SAMPLES = 512 };

static int is_table(const struct dirent *entry)
{
    const char *dot = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && dot && (!strcasecmp(dot, ".csv") || !strcasecmp(dot, ".tsv"));
}

static bool import_file(struct stage *stage, const char *path, struct csv_hints hints,
                        struct fault *why)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path,
               *dot = strrchr(name, '.');
    char node[NAME_MAX + 1];
    snprintf(node, sizeof node, "%.*s",
             (int)(dot && dot != name ? (size_t)(dot - name) : strlen(name)), name);
    return csv_import(stage, path, node, hints, why);
}

static bool import_folder(struct stage *stage, const char *path, struct csv_hints hints,
                          struct fault *why)
{
    struct dirent **entries;
    const int count = scandir(path, &entries, is_table, alphasort);
    if (count < 0)
        return FAIL_FILE(why, "read", path);
    bool ok = count || FAIL(why, "give a folder of NODE.csv files, as `picket-agent record` writes",
                            "%.300s has no .csv file", path);
    for (int i = 0; i < count; i++) {
        ok = ok && import_file(stage, path_join(path, entries[i]->d_name).text, hints, why);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

bool history_open(struct stage *stage, const char *path, struct csv_hints hints, struct fault *why)
{
    struct stat about;
    if (!stage_open(stage, why))
        return false;
    if (stat(path, &about) != 0)
        return FAIL_FILE(why, "read", path);
    if (!S_ISDIR(about.st_mode) && !S_ISREG(about.st_mode))
        return FAIL(why, "save it to a file first", "%.300s is neither a file nor a folder", path);
    if (!(S_ISDIR(about.st_mode) ? import_folder : import_file)(stage, path, hints, why))
        return false;
    return stage->node_count ||
           FAIL(why, "check that it is the right one", "%.300s has no samples", path);
}

int64_t history_interval(struct stage *stage)
{
    return sql_first_int(
        &stage->sql,
        sql_query(
            &stage->sql,
            "WITH steps AS MATERIALIZED (SELECT step FROM (SELECT time_ms - lag(time_ms) OVER "
            "(PARTITION BY node ORDER BY time_ms) AS step FROM rows) WHERE step > 0 LIMIT 100000) "
            "SELECT step FROM steps ORDER BY step LIMIT 1 OFFSET (SELECT count(*) / 2 FROM steps)",
            NULL));
}

struct collector {
    struct dataset *dataset;
    struct series *series;
    double share; /* of the stretches to keep */
    size_t seen;
};

static bool collect(void *context, int64_t time_ms, const float *values, struct fault *why)
{
    (void)why;
    struct collector *collector = context;
    const size_t stretch_start = collector->seen++ / STRETCH_SAMPLES * STRETCH_SAMPLES;
    const size_t kept_before = collector->series->count / STRETCH_SAMPLES * STRETCH_SAMPLES;
    if ((double)kept_before <= collector->share * (double)stretch_start)
        memcpy(dataset_add_sample(collector->dataset, collector->series, time_ms), values,
               collector->dataset->metrics.count * sizeof *values);
    return true;
}

bool history_to_dataset(struct stage *stage, struct dataset *dataset, struct fault *why)
{
    for (size_t i = 0; i < stage->metrics.count; i++)
        if (stage->seen[i])
            metrics_add(&dataset->metrics, stage->metrics.names[i]);
    metrics_sort(&dataset->metrics);
    if (!dataset->metrics.count)
        return FAIL(why, "check its columns", "the history has times, but no values");
    if (!dataset_check_metrics(dataset, why))
        return false;
    dataset->interval_ms = history_interval(stage);
    if (dataset->interval_ms > 7 * DAY_MS)
        return FAIL(why, "check its time column", "the history's samples are over a week apart");
    dataset->interval_ms += !dataset->interval_ms;

    size_t rows = 0;
    for (size_t i = 0; i < stage->node_count; i++)
        rows += stage->nodes[i].rows;
    const double share =
        rows > dataset_capacity(dataset) ? (double)dataset_capacity(dataset) / (double)rows : 1;
    if (share < 1)
        log_line("the history has %zu rows; training takes stretches spread over it, %.1f%% in all",
                 rows, 100 * share);
    for (size_t i = 0; i < stage->node_count; i++) {
        struct collector collector = {dataset, dataset_add_series(dataset, stage->nodes[i].name),
                                      share, 0};
        if (!stage_scan(stage, &stage->nodes[i], &dataset->metrics, collect, &collector, why))
            return false;
    }
    return true;
}
