#include "trainer/learn/batches.h"

#include <math.h>
#include <stdlib.h>

#include "trainer/util/alloc.h"

struct pool pool_make(const struct draft *draft, size_t pattern, bool held)
{
    struct pool pool = {draft};
    for (size_t i = 0; i < (pattern ? draft->segment_count : draft->dataset->count); i++) {
        struct span span = pattern
                               ? draft->segments[i]
                               : (struct span){i, 0, draft->dataset->series[i].count, .weight = 1};
        const size_t split = draft->views[span.node].held_from;
        if (held)
            span.first = span.first > split ? span.first : split;
        else
            span.end = span.end < split ? span.end : split;
        if (span.pattern == pattern && span.first < span.end)
            APPEND(pool.spans, pool.count) = span;
    }
    NEW(pool.reach, pool.count);
    for (size_t i = 0; i < pool.count; i++) {
        const size_t length = pool.spans[i].end - pool.spans[i].first;
        pool.reach[i] = (i ? pool.reach[i - 1] : 0) + pool.spans[i].weight * (double)length;
        pool.samples += length;
    }
    return pool;
}

void pool_free(struct pool *pool)
{
    free(pool->spans);
    free(pool->reach);
}

static const struct span *draw_span(const struct pool *pool, struct random *random)
{
    const double pick = (random_signed(random) + 1) / 2 * pool->reach[pool->count - 1];
    size_t low = 0;
    for (size_t high = pool->count - 1; low < high;) {
        const size_t middle = (low + high) / 2;
        if (pool->reach[middle] > pick)
            high = middle;
        else
            low = middle + 1;
    }
    return &pool->spans[low];
}

void pool_draw(const struct pool *pool, struct random *random, real *inputs, real *targets)
{
    const struct dataset *dataset = pool->draft->dataset;
    const struct span *span = draw_span(pool, random);
    const struct series *series = &dataset->series[span->node];
    /* Grown forwards, and backwards if that falls short. */
    size_t first = span->first + random_below(random, span->end - span->first), last = first;
    while (last - first < SEQUENCE_LENGTH && last + 1 < span->end &&
           series_follows(dataset, series, last + 1))
        last++;
    while (last - first < SEQUENCE_LENGTH && first > span->first &&
           series_follows(dataset, series, first))
        first--;

    const size_t n = pool->draft->model.shape.channels, used = (last - first) * n;
    const float *rows = draft_row(pool->draft, span->node, first);
    for (size_t i = 0; i < SEQUENCE_LENGTH * n; i++) {
        const bool known = i < used && !isnan(rows[i]);
        inputs[i] = known ? rows[i] : 0;
        targets[i] = known ? rows[i + n] : NAN;
    }
}
