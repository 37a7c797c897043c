/* What a reply's labels turn out to name. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/log.h"
#include "trainer/import/scraped.h"
#include "trainer/util/alloc.h"

/* A series that has ended lingers for five minutes, beside the one that follows it. */
#define HANDOVER_MS (10 * MINUTE_MS)

enum { LEAST_PASSING_VALUES = 4 };

static int64_t last_ms(const struct scraped *series)
{
    return series->points[series->count - 1].time_ms;
}

static int64_t span_ms(const struct scraped *series)
{
    return last_ms(series) - series->points[0].time_ms;
}

/* For each node, the first and last time of all its series. */
static json_t *find_spans(const struct scraped *all, size_t count)
{
    json_t *spans = json_object();
    for (const struct scraped *s = all; s < all + count; s++) {
        json_int_t first = s->points[0].time_ms, last = last_ms(s), from = first, to = last;
        json_unpack(json_object_get(spans, s->node), "[II]", &from, &to);
        json_object_set_new_nocheck(
            spans, s->node, json_pack("[II]", from < first ? from : first, to > last ? to : last));
    }
    return spans;
}

static bool check_label(struct importer *importer, const struct scraped *all, size_t count,
                        const char *label, json_t *spans, struct error *err)
{
    json_t *values = json_object(), *of_nodes = json_object();
    size_t series = 0, brief = 0;
    bool one_a_node = true;
    for (const struct scraped *s = all; s < all + count; s++) {
        json_t *value = json_object_get(s->labels, label);
        const json_t *earlier = json_object_get(of_nodes, s->node);
        json_int_t from = 0, to = 0;
        if (!json_is_string(value) || !strstr(s->devices, label))
            continue;
        json_unpack(json_object_get(spans, s->node), "[II]", &from, &to);
        series++;
        brief += 2 * span_ms(s) < to - from;
        one_a_node &= !earlier || json_equal(earlier, value);
        json_object_set_nocheck(of_nodes, s->node, value);
        json_object_set_new_nocheck(values, json_string_value(value), json_true());
    }
    const size_t distinct = json_object_size(values);
    json_decref(values);
    json_decref(of_nodes);
    if (one_a_node && distinct > 1 && importer_is_news(importer, label))
        log_line("warning: the label %s differs only between nodes, which then share no metrics; "
                 "give --exclude %s, or --node-column %s if it names them",
                 label, label, label);
    return one_a_node || distinct < LEAST_PASSING_VALUES || 5 * brief < 4 * series ||
           FAIL(err,
                "give --exclude with the label if it names a workload, or else --device-column",
                "the label %.64s has %zu values that come and go", label, distinct);
}

bool scraped_check_labels(struct importer *importer, const struct scraped *all, size_t count,
                          struct error *err)
{
    json_t *spans = find_spans(all, count), *labels = json_object(), *value;
    const char *label;
    bool ok = true;
    for (const struct scraped *s = all; s < all + count; s++)
        json_object_update(labels, s->labels);
    json_object_foreach (labels, label, value)
        ok = ok && (identity_tag(importer, label, "").kind != TAG_UNKNOWN ||
                    check_label(importer, all, count, label, spans, err));
    json_decref(spans);
    json_decref(labels);
    return ok;
}

static int by_identity(const struct scraped *x, const struct scraped *y)
{
    const int by_name = strcmp(x->name, y->name), by_node = strcmp(x->node, y->node);
    return by_name ? by_name : by_node ? by_node : strcmp(x->devices, y->devices);
}

/* The later series comes later, so that it wins where one hands over to the next. */
static int by_identity_and_start(const void *a, const void *b)
{
    const struct scraped *x = a, *y = b;
    const int64_t x_ms = x->points[0].time_ms, y_ms = y->points[0].time_ms;
    return by_identity(x, y) ? by_identity(x, y) : (x_ms > y_ms) - (x_ms < y_ms);
}

static bool disagree_for_long(const struct scraped *a, const struct scraped *b)
{
    int64_t disagreed_ms = 0;
    for (size_t i = 1, j = 0; i < a->count && j < b->count;) {
        const struct point x = a->points[i], y = b->points[j];
        if (x.time_ms == y.time_ms && islessgreater(x.value, y.value) && j &&
            a->points[i - 1].time_ms == b->points[j - 1].time_ms)
            disagreed_ms += x.time_ms - a->points[i - 1].time_ms;
        i += x.time_ms <= y.time_ms;
        j += y.time_ms <= x.time_ms;
    }
    return disagreed_ms > HANDOVER_MS;
}

void scraped_drop_workloads(struct importer *importer, struct scraped *all, size_t count)
{
    json_t *names = json_object();
    qsort(all, count, sizeof *all, by_identity_and_start);
    for (const struct scraped *s = all + 1, *latest = all; s < all + count; s++) {
        const char *workload = s->workload ? s->workload : latest->workload;
        const bool same = by_identity(latest, s) == 0;
        if (same && workload && disagree_for_long(latest, s)) {
            json_object_set_new_nocheck(names, s->name, json_true());
            if (importer_is_news(importer, s->name))
                log_line("warning: left out %s, which is about each %s and not the node; query its "
                         "sum by node, or give --device-column %s",
                         s->name, workload, workload);
        }
        latest = same && last_ms(latest) >= last_ms(s) ? latest : s;
    }
    for (struct scraped *s = all; s < all + count; s++)
        s->left_out = json_object_get(names, s->name) != NULL;
    json_decref(names);
}
