#include "trainer/import/prometheus.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/files.h"
#include "common/log.h"
#include "common/text.h"
#include "trainer/import/input.h"
#include "trainer/import/scraped.h"
#include "trainer/util/alloc.h"

#define REMEDY "save the whole reply of /api/v1/query_range"

struct import {
    struct importer *importer;
    const struct history_file *file;
    struct scraped *series;
    size_t count;
};

static struct tag *find_tag(struct tag *tags, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(tags[i].name, name) == 0 && !tags[i].settled)
            return &tags[i];
    return NULL;
}

/* node_exporter numbers NUMA nodes in the label `node`, where Kubernetes names hosts. cAdvisor has
 * a container's cgroup and name in `id` and `name`, where ipmi_exporter has a sensor's. */
static bool mend_kinds(struct tag *tags, size_t count, const char *metric, struct error *err)
{
    struct tag *node = find_tag(tags, count, "node"), *id = find_tag(tags, count, "id"),
               *name = find_tag(tags, count, "name");
    if (id && id->value[0] == '/') {
        id->kind = TAG_WORKLOAD;
        if (name)
            name->kind = TAG_WORKLOAD;
    }
    if (!node || !*node->value || node->value[strspn(node->value, "0123456789")])
        return true;
    node->kind = TAG_DEVICE;
    for (size_t i = 0; i < count; i++)
        if (tags[i].kind == TAG_HOST)
            return true;
    return glob_place("*numa* node_zoneinfo_* node_buddyinfo_*", metric) ||
           FAIL(err, "say which with --node-column node or --device-column node",
                "node=\"%.20s\" of %.100s may be a host or a NUMA node", node->value, metric);
}

static bool identify(struct import *import, struct scraped *series, struct error *err)
{
    struct tag tags[MAX_TAGS];
    size_t count = 0;
    const char *label;
    json_t *value;
    if (json_object_size(series->labels) > MAX_TAGS)
        return FAIL(err, "drop some in the query", "%.100s has over %d labels", series->name,
                    MAX_TAGS);
    json_object_foreach (series->labels, label, value)
        if (json_string_length(value))
            tags[count++] = identity_tag(import->importer, label, json_string_value(value));
    if (!mend_kinds(tags, count, series->name, err))
        return false;
    for (size_t i = 0; i < count; i++)
        if (tags[i].kind == TAG_WORKLOAD && (!series->workload || !strcmp(tags[i].name, "pod")))
            series->workload = tags[i].name;
    const struct identity identity = identity_of(import->importer, tags, count, import->file->node,
                                                 glob_place("nvidia_*", series->name) != 0);
    struct endpoint endpoint;
    series->node =
        must_copy(text_to_endpoint(identity.node, &endpoint) ? endpoint.host : identity.node);
    series->devices = must_copy(identity.labels);
    series->left_out = identity.passing;
    return true;
}

static bool read_points(struct scraped *series, const json_t *points, struct error *err)
{
    NEW(series->points, json_array_size(points));
    for (; series->count < json_array_size(points); series->count++) {
        const json_t *point = json_array_get(points, series->count);
        const json_t *time = json_array_get(point, 0), *value = json_array_get(point, 1);
        const double ms = json_number_value(time) * 1e3;
        char *end = NULL;
        const double number = json_is_string(value) ? strtod(json_string_value(value), &end)
                                                    : json_number_value(value);
        if (!json_is_number(time) || fabs(ms) > 1e15 || !clock_is_plausible(llround(ms)) ||
            (end ? *end || end == json_string_value(value) : !json_is_number(value)))
            return FAIL(err, REMEDY,
                        "a sample of %.127s is not a pair of Unix seconds and a number",
                        series->name);
        series->points[series->count] =
            (struct point){llround(ms), isfinite(number) ? number : NAN};
    }
    return true;
}

static void free_series(struct scraped *series)
{
    free(series->node);
    free(series->devices);
    free(series->points);
}

/* An _info metric is always 1, and its labels, such as uname's nodename, are its content. */
static bool read_series(struct import *import, const json_t *object, struct error *err)
{
    const struct history_file *file = import->file;
    const json_t *points = json_object_get(object, "values");
    struct scraped series = {.labels = json_object_get(object, "metric")};
    series.name = json_string_value(json_object_get(series.labels, "__name__"));
    if (!series.name)
        series.name = file->source ? file->source : basename(file->name);
    if (!json_is_array(points))
        return FAIL(err, REMEDY, "a series has no values, as from an instant query");
    if (!json_array_size(points) || glob_place("*_info", series.name) ||
        importer_excludes(import->importer, series.name))
        return true;
    const bool ok = identify(import, &series, err) && read_points(&series, points, err);
    if (ok && !series.left_out)
        APPEND(import->series, import->count) = series;
    else
        free_series(&series);
    return ok;
}

static bool stage_series(struct importer *importer, const struct scraped *series, struct error *err)
{
    uint32_t metric;
    if (!importer_metric(importer, series->name, series->devices, &metric, err))
        return false;
    for (size_t i = 0; i < series->count; i++) {
        importer_put(importer, series->are_rates ? metric | READING_IS_RATE : metric,
                     series->points[i].value);
        if (!importer_end_row(importer, series->node, series->points[i].time_ms, err))
            return false;
    }
    return true;
}

static bool import_reply(struct import *import, const json_t *reply, struct error *err)
{
    const char *error = json_string_value(json_object_get(reply, "error"));
    const json_t *data = json_object_get(reply, "data"),
                 *result = json_object_get(data ? data : reply, "result"),
                 *warnings = json_object_get(reply, "warnings");
    if (error)
        return FAIL(err, "run the query again", "Prometheus answered with an error: %.200s", error);
    if (!json_is_array(result))
        return FAIL(err, REMEDY, "it has no data.result");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        if (json_is_string(json_array_get(warnings, i)))
            log_line("warning: %s may be partial, since Prometheus warned: %.300s; run the query "
                     "again, or --exclude the file",
                     import->file->path, json_string_value(json_array_get(warnings, i)));
    for (size_t i = 0; i < json_array_size(result); i++)
        if (!read_series(import, json_array_get(result, i), err))
            return false;
    if (!import->count)
        return true;
    if (!scraped_check_labels(import->importer, import->series, import->count, err))
        return false;
    scraped_drop_workloads(import->importer, import->series, import->count);
    scraped_undo_repeats(import->series, import->count);
    for (size_t i = 0; i < import->count; i++)
        if (!import->series[i].left_out && !stage_series(import->importer, &import->series[i], err))
            return false;
    return true;
}

static json_t *load(const char *path, struct error *err)
{
    FILE *file = input_open(path);
    if (!file) {
        file_error(err, "read", path);
        return NULL;
    }
    char *text = must_exist(malloc(PROMETHEUS_MAX_BYTES + 2));
    const size_t size = fread(text, 1, PROMETHEUS_MAX_BYTES + 1, file);
    text[size] = '\0';
    const size_t mark = strspn(text, "\xEF\xBB\xBF");
    json_t *reply = NULL;
    json_error_t error;
    if (ferror(file)) {
        file_error(err, "read", path);
    } else if (size > PROMETHEUS_MAX_BYTES) {
        error_set(err, "query shorter ranges, into one file each", "%.300s is over %d MiB", path,
                  PROMETHEUS_MAX_BYTES >> 20);
    } else if (!(reply = json_loadb(text + mark, size - mark, 0, &error))) {
        error_set(err, REMEDY, "not JSON: %s", error.text);
        error_at_line(err, path, (size_t)error.line);
    }
    free(text);
    fclose(file);
    return reply;
}

bool prometheus_import(struct importer *importer, const struct history_file *file,
                       struct error *err)
{
    struct import import = {importer, file};
    json_t *reply = load(file->path, err);
    const bool ok = reply && (import_reply(&import, reply, err) || FAIL_IN(err, file->path));
    for (size_t i = 0; i < import.count; i++)
        free_series(&import.series[i]);
    free(import.series);
    json_decref(reply);
    return ok;
}
