#include "trainer/import/prometheus.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/files.h"
#include "common/text.h"

#define REMEDY "save the whole reply of /api/v1/query_range"

/* The first of these that a series has names its node. */
static const char *const node_labels[] = {"node",     "nodename", "hostname",
                                          "Hostname", "host",     "instance"};

/* These say who scraped it, or tell each node's devices apart for good, or change with the job. */
static const char *const other_labels[] = {
    "__name__", "job",        "cluster",   "UUID",
    "uuid",     "pci_bus_id", "modelName", "DCGM_FI_DRIVER_VERSION",
    "pod",      "namespace",  "container", "endpoint",
    "service"};

#define LISTED(label, list) listed(label, list, sizeof(list) / sizeof *(list))

static bool listed(const char *label, const char *const *list, size_t count)
{
    while (count && strcmp(label, list[count - 1]) != 0)
        count--;
    return count;
}

static void name_node(struct text *out, const json_t *labels, const char *otherwise)
{
    for (size_t i = 0; i < sizeof node_labels / sizeof *node_labels; i++) {
        const char *value = json_string_value(json_object_get(labels, node_labels[i]));
        struct endpoint endpoint;
        if (value) {
            text_add(out, "%s", text_to_endpoint(value, &endpoint) ? endpoint.host : value);
            return;
        }
    }
    text_add(out, "%s", otherwise);
}

/* name{a="1",b="2"}, with the labels in alphabetical order. */
static void name_metric(struct text *out, json_t *labels, const char *otherwise)
{
    const char *name = json_string_value(json_object_get(labels, "__name__")), *last = "", *label;
    json_t *value;
    text_add(out, "%s", name ? name : otherwise);
    for (const char *next = NULL;; last = next, next = NULL) {
        json_object_foreach (labels, label, value)
            if (json_is_string(value) && strcmp(label, last) > 0 &&
                (!next || strcmp(label, next) < 0) && !LISTED(label, node_labels) &&
                !LISTED(label, other_labels))
                next = label;
        if (!next)
            break;
        text_add(out, "%c%s=\"%s\"", *last ? ',' : '{', next,
                 json_string_value(json_object_get(labels, next)));
    }
    text_add(out, "%s", *last ? "}" : "");
}

static bool import_point(struct stage *stage, const char *node, uint32_t metric,
                         const json_t *point, struct error *err)
{
    const json_t *time = json_array_get(point, 0), *value = json_array_get(point, 1);
    const double ms = json_number_value(time) * 1e3;
    char *end = NULL;
    const struct reading reading = {metric, json_is_string(value)
                                                ? strtod(json_string_value(value), &end)
                                                : json_number_value(value)};
    if (!json_is_number(time) || fabs(ms) > 1e15 || !clock_is_plausible(llround(ms)) ||
        (end ? *end || end == json_string_value(value) : !json_is_number(value)))
        return FAIL(err, REMEDY, "a sample of %s is not a pair of Unix seconds and a number",
                    stage->metrics.names[metric]);
    return stage_add(stage, node, llround(ms), &reading, isfinite(reading.value) != 0, err);
}

static bool import_reply(struct stage *stage, const json_t *reply, const char *node,
                         const char *metric, struct error *err)
{
    const char *error = json_string_value(json_object_get(reply, "error"));
    const json_t *data = json_object_get(reply, "data"),
                 *result = json_object_get(data ? data : reply, "result");
    if (error)
        return FAIL(err, "run the query again", "Prometheus answered with an error: %.200s", error);
    if (!json_is_array(result))
        return FAIL(err, REMEDY, "it has no data.result");
    for (size_t i = 0; i < json_array_size(result); i++) {
        json_t *labels = json_object_get(json_array_get(result, i), "metric");
        const json_t *points = json_object_get(json_array_get(result, i), "values");
        char node_name[512], metric_name[512];
        struct text node_text = TEXT_IN(node_name), metric_text = TEXT_IN(metric_name);
        uint32_t index;
        name_node(&node_text, labels, node);
        name_metric(&metric_text, labels, metric);
        if (!json_is_array(points))
            return FAIL(err, REMEDY, "a series has no values, as from an instant query");
        if (!stage_metric(stage, metric_name, &index, err))
            return false;
        for (size_t point = 0; point < json_array_size(points); point++)
            if (!import_point(stage, node_name, index, json_array_get(points, point), err))
                return false;
    }
    return true;
}

bool prometheus_import(struct stage *stage, const char *path, const char *node, const char *metric,
                       struct error *err)
{
    struct blob file;
    if (!file_read(path, PROMETHEUS_MAX_BYTES, &file, err)) {
        err->remedy =
            access(path, R_OK) == 0 ? "query shorter ranges, into one file each" : err->remedy;
        return false;
    }
    json_error_t error;
    const size_t mark = strspn((char *)file.bytes, "\xEF\xBB\xBF");
    json_t *reply = json_loadb((char *)file.bytes + mark, file.size - mark, 0, &error);
    free(file.bytes);
    if (!reply) {
        error_set(err, REMEDY, "not JSON: %s", error.text);
        error_at_line(err, path, (size_t)error.line);
        return false;
    }
    const bool ok = import_reply(stage, reply, node, metric, err) || FAIL_IN(err, path);
    json_decref(reply);
    return ok;
}
