#include "trainer/import/history.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "common/hash.h"
#include "common/log.h"
#include "trainer/import/csv.h"
#include "trainer/import/dcgmi.h"
#include "trainer/import/input.h"
#include "trainer/import/jobs.h"
#include "trainer/import/prometheus.h"
#include "trainer/import/sadf.h"
#include "trainer/util/alloc.h"

enum { STRETCH_SAMPLES = 512 };

static bool import_file(struct importer *importer, const struct history_file *file,
                        struct error *err)
{
    if (file->format == FORMAT_PROMETHEUS)
        return prometheus_import(importer, file, err);
    if (file->format == FORMAT_DCGMI)
        return dcgmi_import(importer, file, err);
    struct layout layout;
    if (!layout_find(&layout, file->header, err)) /* on the day of a boot, sadf may say no more */
        return strstr(input_opening(file->path).text, ";LINUX-RESTART") != NULL;
    if (strcmp(file->header, file->path) != 0)
        layout.header_line = 0;
    const bool ok = sadf_wrote(&layout) ? sadf_import(importer, file->path, &layout, err)
                                        : csv_import(importer, file, &layout, err);
    layout_free(&layout);
    return ok;
}

static bool import_files(struct stage *stage, const struct history_source *source,
                         struct error *err)
{
    const struct history_hints *hints = &source->hints;
    struct importer importer;
    struct history_files files;
    importer_open(&importer, stage, hints);
    bool ok = history_files_list(&files, source->path, &importer.exclude, hints->node_in_name, err);
    for (size_t i = source->part; ok && i < files.count; i += source->parts ? source->parts : 1)
        ok = files.all[i].excluded || import_file(&importer, &files.all[i], err);
    if (ok && hints->node_column && !importer.found_node_column)
        ok = FAIL(err, "check --node-column", "the history has no column or label %.64s",
                  hints->node_column);
    if (ok) {
        globs_warn_of_unused(&importer.exclude, "--exclude");
        globs_warn_of_unused(&importer.device_columns, "--device-column");
    }
    history_files_free(&files);
    importer_close(&importer);
    return ok;
}

uint64_t history_hash_of_parts(const struct history_source *source)
{
    struct history_files files;
    struct globs exclude = globs_parse(&source->hints.exclude);
    struct name_set nodes = {0};
    uint64_t hash = 0;
    const bool listed = history_files_list(&files, source->path, &exclude,
                                           source->hints.node_in_name, &(struct error){0});
    for (const struct history_file *f = files.all; listed && f < files.all + files.count; f++) {
        struct stat about = {0};
        stat(f->path, &about);
        hash = hash * 31 + hash_fnv1a(f->name, strlen(f->name)) + (uint64_t)about.st_size;
        name_set_add(&nodes, f->node ? f->node : "");
    }
    const bool splits = nodes.count == files.count && files.count >= source->parts;
    name_set_free(&nodes);
    globs_free(&exclude);
    history_files_free(&files);
    return listed && splits ? hash | 1 : 0;
}

/* One exporter may give a node its domain or its capitals, and another not. */
static void warn_of_twins(const struct stage *stage)
{
    json_t *names = json_object();
    for (size_t i = 0; i < stage->node_count; i++) {
        const char *name = stage->nodes[i].name;
        char *plain = must_exist(strndup(name, strcspn(name, ".")));
        for (char *letter = plain; *letter; letter++)
            *letter = (char)tolower((unsigned char)*letter);
        const json_t *earlier = json_object_get(names, plain);
        const char *twin = earlier ? stage->nodes[json_integer_value(earlier)].name : NULL;
        json_object_set_new_nocheck(names, plain, json_integer((json_int_t)i));
        free(plain);
        if (twin && !(strchr(name, '.') && strchr(twin, '.'))) {
            log_line("warning: %s and %s count as two nodes; if they are one, name a column or "
                     "label that all sources share with --node-column",
                     twin, name);
            break;
        }
    }
    json_decref(names);
}

bool history_open(struct stage *stage, const struct history_source *source, struct error *err)
{
    if (!stage_open(stage, err) || !import_files(stage, source, err) || !stage_finish(stage, err))
        return false;
    if (!stage->node_count)
        return FAIL(err,
                    "give NODE.csv files, as `picket-agent record` writes, or another form in "
                    "docs/history.md",
                    "%.300s has no samples%s", source->path,
                    source->hints.exclude.count ? " that --exclude leaves" : "");
    warn_of_twins(stage);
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

int64_t history_interval(const struct stage *stage)
{
    return stage->interval_ms;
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

static double share_to_keep(struct history_size whole, const struct dataset *dataset)
{
    const size_t capacity = dataset_capacity(dataset);
    return whole.rows > capacity ? (double)capacity / (double)whole.rows : 1;
}

void history_note_spread(struct history_size whole, const struct dataset *dataset)
{
    if (share_to_keep(whole, dataset) < 1)
        log_line("the history has %zu rows; training takes stretches spread over it, %.1f%% in all",
                 whole.rows, 100 * share_to_keep(whole, dataset));
}

bool history_collect(struct stage *stage, struct history_size whole, struct dataset *dataset,
                     struct error *err)
{
    if (!dataset->metrics.count)
        return FAIL(err, "check its columns", "the history has times, but no values");
    if (!dataset_check_metrics(dataset, err))
        return false;
    dataset->interval_ms = history_interval(stage);
    if (dataset->interval_ms > 7 * DAY_MS)
        return FAIL(err, "check its time column", "the history's samples are over a week apart");
    dataset->interval_ms += !dataset->interval_ms;

    const double share = share_to_keep(whole, dataset);
    for (size_t i = 0; i < stage->node_count; i++) {
        struct collector collector = {dataset, dataset_add_series(dataset, stage->nodes[i].name),
                                      share, SIZE_MAX, 0};
        if (share < 1) /* with very many nodes, even one stretch of each is too much */
            collector.most = 2 * dataset_capacity(dataset) / whole.nodes + 1;
        if (!stage_scan(stage, &stage->nodes[i], &dataset->metrics, collect, &collector, err))
            return false;
    }
    return true;
}

void history_seen_metrics(const struct stage *stage, struct name_set *metrics)
{
    for (size_t i = 0; i < stage->metrics.count; i++)
        if (stage->seen[i])
            name_set_add(metrics, stage->metrics.names[i]);
}

bool history_to_dataset(struct stage *stage, struct dataset *dataset, struct error *err)
{
    if (!dataset->metrics.count)
        history_seen_metrics(stage, &dataset->metrics);
    else if (!history_check_metrics(stage, &dataset->metrics, err))
        return false;
    name_set_sort(&dataset->metrics);
    const struct history_size whole = {stage->samples, stage->node_count};
    if (!history_collect(stage, whole, dataset, err))
        return false;
    history_note_spread(whole, dataset);
    return true;
}
