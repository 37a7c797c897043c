/* Finds the interval of a target's scrapes from the rhythm in which its counters move. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "trainer/import/scraped.h"
#include "trainer/util/alloc.h"

enum { RUN = 12 }; /* moves, whose time is measured together */

static const char *label_of(const struct scraped *series, const char *name)
{
    const char *value = json_string_value(json_object_get(series->labels, name));
    return value ? value : "";
}

static int by_target(const struct scraped *x, const struct scraped *y)
{
    const int by_node = strcmp(x->node, y->node);
    const int by_job = strcmp(label_of(x, "job"), label_of(y, "job"));
    return by_node  ? by_node
           : by_job ? by_job
                    : strcmp(label_of(x, "instance"), label_of(y, "instance"));
}

static int by_target_and_start(const void *a, const void *b)
{
    const struct scraped *x = a, *y = b;
    const int64_t x_ms = x->points[0].time_ms, y_ms = y->points[0].time_ms;
    return by_target(x, y) ? by_target(x, y) : (x_ms > y_ms) - (x_ms < y_ms);
}

static bool moved(const struct scraped *series, size_t i)
{
    return islessgreater(series->points[i].value, series->points[i - 1].value);
}

static size_t count_moves(const struct scraped *series)
{
    size_t moves = 0;
    for (size_t i = 1; i < series->count; i++)
        moves += moved(series, i);
    return moves;
}

static int64_t query_step_ms(const struct scraped *series)
{
    int64_t least_ms = INT64_MAX;
    for (size_t i = 1; i < series->count; i++) {
        const int64_t step_ms = series->points[i].time_ms - series->points[i - 1].time_ms;
        least_ms = step_ms > 0 && step_ms < least_ms ? step_ms : least_ms;
    }
    return least_ms;
}

static int by_number(const void *a, const void *b)
{
    const int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

/* Under a steady scrape, every RUN moves take the same time to within a step. A counter that merely
 * idles now and then keeps no such rhythm. Returns 0 unless samples are repeated. */
static int64_t scrape_interval_ms(const struct scraped *series, int64_t step_ms)
{
    int64_t *runs = must_alloc(series->count, sizeof *runs);
    size_t count = 0, steady = 0;
    for (size_t i = 1; i < series->count; i++)
        if (moved(series, i))
            runs[count++] = series->points[i].time_ms;
    count = count >= 2 * (size_t)RUN ? count - RUN : 0;
    for (size_t i = 0; i < count; i++)
        runs[i] = runs[i + RUN] - runs[i];
    qsort(runs, count, sizeof *runs, by_number);
    double sum_ms = 0;
    for (size_t i = 0; i < count; i++) {
        if (llabs(runs[i] - runs[count / 2]) <= step_ms) {
            sum_ms += (double)runs[i];
            steady++;
        }
    }
    /* The middle half, since an idle time or a gap lengthens the runs around it. */
    const bool even = count && runs[count * 5 / 8] - runs[count / 8] <= step_ms;
    free(runs);
    const double mean_ms = even ? sum_ms / (double)(steady * RUN) : 0;
    const double whole_ms = round(mean_ms / 1e3) * 1e3;
    return mean_ms < 1.15 * (double)step_ms
               ? 0
               : llround(fabs(whole_ms - mean_ms) < 0.03 * mean_ms ? whole_ms : mean_ms);
}

/* A rate holds until the next scrape is due. A counter that stands longer is idle. */
static void to_rates(struct scraped *series, int64_t scrape_ms)
{
    struct point before = series->points[0];
    int64_t moved_ms = before.time_ms;
    double rate = series->points[0].value = NAN;
    for (struct point *point = series->points + 1; point < series->points + series->count;
         point++) {
        const double rise = point->value - before.value;
        if (!(rise >= 0) || point->time_ms - before.time_ms > scrape_ms)
            rate = NAN;
        else if (rise > 0)
            rate = rise * 1e3 / (double)scrape_ms;
        else if (point->time_ms - moved_ms > scrape_ms)
            rate = 0;
        moved_ms =
            rise == 0 && !(point->time_ms - before.time_ms > scrape_ms) ? moved_ms : point->time_ms;
        before = *point;
        point->value = rate;
    }
    series->are_rates = true;
}

static void undo_in_target(struct scraped *all, size_t count)
{
    const struct scraped *busiest = NULL;
    size_t most = 0;
    for (const struct scraped *s = all; s < all + count; s++) {
        const size_t moves = stage_is_counter(s->name) ? count_moves(s) : 0;
        busiest = moves > most ? s : busiest;
        most = moves > most ? moves : most;
    }
    const int64_t scrape_ms = busiest ? scrape_interval_ms(busiest, query_step_ms(busiest)) : 0;
    for (struct scraped *s = all; scrape_ms && s < all + count; s++)
        if (stage_is_counter(s->name))
            to_rates(s, scrape_ms);
}

void scraped_undo_repeats(struct scraped *all, size_t count)
{
    qsort(all, count, sizeof *all, by_target_and_start);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && by_target(&all[first], &all[end]) == 0)
            end++;
        undo_in_target(all + first, end - first);
    }
}
