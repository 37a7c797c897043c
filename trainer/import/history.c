#include "trainer/import/history.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "common/files.h"
#include "common/log.h"
#include "proto/rows.h"
#include "trainer/import/jobs.h"
#include "trainer/import/prometheus.h"

enum { STRETCH_SAMPLES = 512, MAX_DEPTH = 4 };

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static bool ends_in(const char *path, const char *suffix)
{
    return strlen(path) > strlen(suffix) &&
           !strcasecmp(path + strlen(path) - strlen(suffix), suffix);
}

/* LDMS names its files for the sampler, with no suffix. An earlier replay's scores are no history.
 */
static bool holds_samples(const char *path)
{
    char start[sizeof ROWS_SCORE_START] = "";
    FILE *file = fopen(path, "re");
    if (file) {
        if (!fgets(start, sizeof start, file))
            start[0] = '\0';
        fclose(file);
    }
    return strcmp(start, ROWS_SCORE_START) != 0 &&
           (ends_in(path, ".csv") || ends_in(path, ".tsv") || ends_in(path, ".json") ||
            strncmp(start, "#Time", 5) == 0);
}

/* Where a file does not name its nodes, its folder does, or else its own name. */
static bool import_file(struct stage *stage, const char *path, const char *folder,
                        struct csv_hints hints, struct error *err)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path,
               *dot = strrchr(name, '.');
    char stem[NAME_MAX + 1];
    snprintf(stem, sizeof stem, "%.*s",
             (int)(dot && dot != name ? (size_t)(dot - name) : strlen(name)), name);
    const char *node = folder ? folder : stem;
    return ends_in(path, ".json") ? prometheus_import(stage, path, node, stem, err)
                                  : csv_import(stage, path, node, hints, err);
}

static bool import_folder(struct stage *stage, const char *path, const char *node, size_t depth,
                          struct csv_hints hints, struct error *err)
{
    struct dirent **entries;
    const int count = scandir(path, &entries, is_visible, alphasort);
    if (count < 0)
        return FAIL_FILE(err, "read", path);
    bool ok = true;
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        const struct path inner = path_join(path, name);
        struct stat about = {0};
        ok = ok && (stat(inner.text, &about) == 0 || FAIL_FILE(err, "read", inner.text));
        if (ok && S_ISDIR(about.st_mode) && depth < MAX_DEPTH)
            ok = import_folder(stage, inner.text, node ? node : name, depth + 1, hints, err);
        else if (ok && S_ISREG(about.st_mode) && holds_samples(inner.text))
            ok = import_file(stage, inner.text, node, hints, err);
        else if (ok && (ends_in(name, ".gz") || ends_in(name, ".xz") || ends_in(name, ".zst") ||
                        ends_in(name, ".xlsx")))
            log_line("warning: left out %s; unpack it, or save it as CSV", inner.text);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

bool history_open(struct stage *stage, const struct history_source *source, struct error *err)
{
    const char *path = source->path;
    struct stat about;
    if (!stage_open(stage, err))
        return false;
    if (stat(path, &about) != 0)
        return FAIL_FILE(err, "read", path);
    if (!S_ISDIR(about.st_mode) && !S_ISREG(about.st_mode))
        return FAIL(err, "save it to a file first", "%.300s is neither a file nor a folder", path);
    if (!(S_ISDIR(about.st_mode) ? import_folder(stage, path, NULL, 0, source->hints, err)
                                 : import_file(stage, path, NULL, source->hints, err)))
        return false;
    if (!stage->node_count)
        return FAIL(err,
                    "give NODE.csv files, as `picket-agent record` writes, or another form in "
                    "docs/history.md",
                    "%.300s has no samples", path);
    return !source->jobs || jobs_import(stage, source->jobs, source->hints.date_order, err);
}

bool history_check_metrics(const struct stage *stage, const struct name_set *wanted,
                           struct error *err)
{
    size_t absent = 0;
    const char *example = NULL;
    for (size_t i = wanted->count; i--;) {
        if (name_set_find(&stage->metrics, wanted->names[i]) == NAME_NOT_FOUND) {
            example = wanted->names[i];
            absent++;
        }
    }
    if (absent == wanted->count)
        return FAIL(err, "use a model that was trained on these metrics",
                    "the history has none of the model's metrics, such as %s", example);
    if (absent)
        log_line("warning: the history lacks %zu of the model's %zu metrics, such as %s; they "
                 "count as missing",
                 absent, wanted->count, example);
    return true;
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
    size_t most, seen;
};

static bool collect(void *context, const struct sample *sample, struct error *err)
{
    (void)err;
    struct collector *collector = context;
    struct series *series = collector->series;
    const size_t stretch_start = collector->seen++ / STRETCH_SAMPLES * STRETCH_SAMPLES;
    const size_t kept_before = series->count / STRETCH_SAMPLES * STRETCH_SAMPLES;
    if ((double)kept_before <= collector->share * (double)stretch_start &&
        series->count < collector->most) {
        memcpy(dataset_add_sample(collector->dataset, series, sample->time_ms), sample->values,
               collector->dataset->metrics.count * sizeof *sample->values);
        series->jobs[series->count - 1] = sample->job;
    }
    return true;
}

bool history_to_dataset(struct stage *stage, struct dataset *dataset, struct error *err)
{
    const bool given = dataset->metrics.count != 0;
    if (given && !history_check_metrics(stage, &dataset->metrics, err))
        return false;
    for (size_t i = 0; !given && i < stage->metrics.count; i++)
        if (stage->seen[i])
            name_set_add(&dataset->metrics, stage->metrics.names[i]);
    name_set_sort(&dataset->metrics);
    if (!dataset->metrics.count)
        return FAIL(err, "check its columns", "the history has times, but no values");
    if (!dataset_check_metrics(dataset, err))
        return false;
    dataset->interval_ms = history_interval(stage);
    if (dataset->interval_ms > 7 * DAY_MS)
        return FAIL(err, "check its time column", "the history's samples are over a week apart");
    dataset->interval_ms += !dataset->interval_ms;

    const size_t rows = (size_t)sql_first_int(
        &stage->sql,
        sql_query(&stage->sql, "SELECT count(*) FROM (SELECT DISTINCT node, time_ms FROM rows)",
                  NULL));
    const double share =
        rows > dataset_capacity(dataset) ? (double)dataset_capacity(dataset) / (double)rows : 1;
    if (share < 1)
        log_line("the history has %zu rows; training takes stretches spread over it, %.1f%% in all",
                 rows, 100 * share);
    for (size_t i = 0; i < stage->node_count; i++) {
        struct collector collector = {dataset, dataset_add_series(dataset, stage->nodes[i].name),
                                      share, SIZE_MAX, 0};
        if (share < 1) /* with very many nodes, even one stretch of each is too much */
            collector.most = 2 * dataset_capacity(dataset) / stage->node_count + 1;
        if (!stage_scan(stage, &stage->nodes[i], &dataset->metrics, collect, &collector, err))
            return false;
    }
    return true;
}
