#include "trainer/learn/scaling.h"

#include <math.h>
#include <stdlib.h>

#include "model_rt/signal.h"
#include "proto/catalogue.h"
#include "trainer/alloc.h"
#include "trainer/learn/statistics.h"

/* Leaves the signals in `standard`, and their deviations in `scale` (NaN if there were none). */
static void measure(struct scaled_series *scaled, const struct dataset *dataset,
                    const struct series *series, const uint8_t *kinds)
{
    const size_t n = dataset->metrics.count;
    struct moments *moments = must_alloc(n, sizeof *moments);
    NEW(scaled->center, n);
    NEW(scaled->scale, n);
    NEW(scaled->standard, series->count * n);
    scaled->held_from = series->count - series->count / 4;
    for (size_t row = 0; row < series->count; row++) {
        const float *values = series->values + row * n;
        float *signals = scaled->standard + row * n;
        mrt_signals(kinds, n, values, series_follows(dataset, series, row) ? values - n : NULL,
                    signals);
        for (size_t i = 0; i < n; i++)
            moments_add(&moments[i], signals[i]);
    }
    for (size_t i = 0; i < n; i++) {
        scaled->center[i] = (float)moments[i].mean;
        scaled->scale[i] = (float)moments_deviation(&moments[i]);
    }
    free(moments);
}

/* The fleet's median deviation. Where most nodes never moved, the largest stands in; where none
 * did, all that is left to go by is the value's own size. */
static float typical_deviation(const struct scaling *scaling, size_t metric)
{
    float *deviations = must_alloc(scaling->count, sizeof *deviations), size = 0;
    size_t count = 0;
    for (size_t i = 0; i < scaling->count; i++) {
        if (!isnan(scaling->series[i].scale[metric]))
            deviations[count++] = scaling->series[i].scale[metric];
        size = fmaxf(size, fabsf(scaling->series[i].center[metric]));
    }
    const float noise = 1e-6F * size + 1e-30F; /* what rounding alone can cause */
    float typical = quantile(deviations, count, 0.5);
    if (!(typical > noise))
        typical = quantile(deviations, count, 1);
    free(deviations);
    return typical > noise ? typical : size > 1e-20F ? 0.1F * size : 0.01F;
}

void scaling_fit(struct scaling *scaling, const struct dataset *dataset)
{
    const size_t n = dataset->metrics.count;
    float *floors = must_alloc(n, sizeof *floors);
    *scaling = (struct scaling){.count = dataset->count};
    NEW(scaling->kinds, n);
    NEW(scaling->typical, n);
    NEW(scaling->series, dataset->count);
    for (size_t i = 0; i < n; i++) {
        const enum metric known = catalogue_find(dataset->metrics.names[i]);
        scaling->kinds[i] = known == METRIC_COUNT ? MRT_LEVEL : catalogue_kinds[known];
        floors[i] = known == METRIC_COUNT ? 0 : catalogue_floors[known];
    }
    for (size_t node = 0; node < dataset->count; node++)
        measure(&scaling->series[node], dataset, &dataset->series[node], scaling->kinds);
    for (size_t i = 0; i < n; i++) {
        scaling->typical[i] = fmaxf(typical_deviation(scaling, i), floors[i]);
        floors[i] = fmaxf(0.1F * scaling->typical[i], floors[i]);
    }
    for (size_t node = 0; node < dataset->count; node++) {
        struct scaled_series *scaled = &scaling->series[node];
        for (size_t i = 0; i < n; i++)
            scaled->scale[i] = isnan(scaled->scale[i]) ? 0 : fmaxf(scaled->scale[i], floors[i]);
        for (float *row = scaled->standard;
             row < scaled->standard + dataset->series[node].count * n; row += n)
            mrt_standardise(scaled->center, scaled->scale, n, row, row);
    }
    free(floors);
}

void scaling_free(struct scaling *scaling)
{
    for (size_t i = 0; i < scaling->count; i++) {
        free(scaling->series[i].center);
        free(scaling->series[i].scale);
        free(scaling->series[i].standard);
    }
    free(scaling->series);
    free(scaling->kinds);
    free(scaling->typical);
}
