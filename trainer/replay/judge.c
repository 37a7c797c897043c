#include "trainer/replay/judge.h"

#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "trainer/util/alloc.h"
#include "trainer/util/statistics.h"

static void count_intervals(struct tally *tally, const struct judged_row *rows, size_t count)
{
    for (size_t i = 0; i < count;) {
        const size_t first = i++;
        if (rows[first].label != 1)
            continue;
        while (i < count && rows[i].label == 1)
            i++;
        size_t alerted = first;
        while (alerted < i && !rows[alerted].alert)
            alerted++;
        tally->intervals++;
        if (alerted < i)
            APPEND(tally->delays, tally->caught) = (float)(alerted - first);
    }
}

static void count_alerts(struct tally *tally, const struct judged_row *rows, size_t count)
{
    bool touched = false;
    for (size_t i = 0; i < count; i++) {
        tally->healthy += rows[i].label == 0;
        tally->right += rows[i].alert && rows[i].label == 1;
        tally->wrong += rows[i].alert && rows[i].label == 0;
        touched = rows[i].alert && (touched || rows[i].label != 0);
        tally->false_alerts += rows[i].alert && !touched && (i + 1 == count || !rows[i + 1].alert);
    }
}

static bool is_warned(const struct judged_row *row)
{
    return row->alert && !row->notice;
}

static void count_warnings(struct tally *tally, const struct judged_row *rows, size_t count)
{
    float *steps = must_alloc(count, sizeof *steps);
    size_t healthy = 0;
    bool caught = false;
    for (size_t i = 0; i < count; i++) {
        const bool opens = is_warned(&rows[i]) && !(i && is_warned(&rows[i - 1]));
        tally->opened_in_faults += opens && rows[i].label == 1 && !caught;
        caught = rows[i].label == 1 && (caught || opens);
        tally->opened_in_health += opens && rows[i].label == 0;
        tally->warned += is_warned(&rows[i]) && rows[i].label == 0;
        healthy += rows[i].label == 0;
        steps[i] = i ? (float)(rows[i].time_ms - rows[i - 1].time_ms) : 0;
    }
    if (count > 1)
        tally->healthy_days +=
            (double)healthy * quantile(steps + 1, count - 1, 0.5) / (double)DAY_MS;
    free(steps);
}

static int highest_first(const void *a, const void *b)
{
    const double x = ((const struct judged_row *)a)->score,
                 y = ((const struct judged_row *)b)->score;
    return (x < y) - (x > y);
}

/* Equal scores count as one threshold. */
static void rank(struct tally *tally, struct judged_row *rows, size_t count, double positives)
{
    double seen = 0, hits = 0, counted = 0, best = 0;
    qsort(rows, count, sizeof *rows, highest_first);
    for (size_t i = 0; i < count; i++) {
        seen += rows[i].label >= 0;
        hits += rows[i].label == 1;
        if (seen > 0 && (i + 1 == count || rows[i + 1].score != rows[i].score)) {
            tally->average_precision += (hits - counted) / positives * hits / seen;
            best = fmax(best, 2 * hits / (seen + positives));
            counted = hits;
        }
    }
    tally->best_f1 += best;
    tally->ranked_nodes++;
}

void judge_node(struct tally *tally, struct judged_row *rows, size_t count)
{
    size_t positives = 0;
    for (size_t i = 0; i < count; i++)
        positives += rows[i].label == 1;
    count_intervals(tally, rows, count);
    count_alerts(tally, rows, count);
    count_warnings(tally, rows, count);
    if (positives)
        rank(tally, rows, count, (double)positives);
}

size_t judge_figures(struct tally *tally, struct figure figures[JUDGE_FIGURES])
{
    const double nodes = (double)tally->ranked_nodes,
                 recall = (double)tally->caught / (double)tally->intervals;
    const double precision = (double)tally->right / fmax((double)(tally->right + tally->wrong), 1);
    const struct figure all[JUDGE_FIGURES] = {
        {"auc_pr", tally->average_precision / nodes},
        {"best_f1", tally->best_f1 / nodes},
        {"recall", recall},
        {"precision", precision},
        {"alert_f1", 2 * recall * precision / fmax(recall + precision, 1e-12)},
        {"false_alerts", 1e4 * (double)tally->false_alerts / fmax((double)tally->healthy, 1)},
        {"delay", tally->caught ? quantile(tally->delays, tally->caught, 0.5) : -1},
    };
    memcpy(figures, all, sizeof all);
    return JUDGE_FIGURES;
}

size_t judge_for_operator(const struct tally *tally, struct figure figures[JUDGE_FIGURES])
{
    const double healthy = (double)tally->healthy;
    const struct figure all[] = {
        {"caught",
         tally->intervals ? (double)tally->opened_in_faults / (double)tally->intervals : -1},
        {"false_alerts_a_day", (double)tally->opened_in_health / tally->healthy_days},
        {"alerting", (double)tally->warned / healthy},
        {"noticing", (double)tally->wrong / healthy},
    };
    memcpy(figures, all, sizeof all);
    return sizeof all / sizeof *all;
}
