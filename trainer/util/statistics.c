#include "trainer/util/statistics.h"

#include <stdlib.h>

static int ascending(const void *a, const void *b)
{
    const float x = *(const float *)a, y = *(const float *)b;
    return (x > y) - (x < y);
}

float quantile(float *values, size_t count, double share)
{
    if (!count)
        return NAN;
    qsort(values, count, sizeof *values, ascending);
    const double place = share * (double)(count - 1);
    const size_t below = (size_t)place, above = below + (below + 1 < count);
    return values[below] + (float)(place - (double)below) * (values[above] - values[below]);
}

size_t knee(const double *curve, size_t count)
{
    size_t best = count - 1;
    double deepest = 0;
    for (size_t i = 1; i + 1 < count; i++) {
        const double chord =
            curve[0] + (curve[count - 1] - curve[0]) * (double)i / (double)(count - 1);
        if (chord - curve[i] > deepest) {
            deepest = chord - curve[i];
            best = i;
        }
    }
    return best;
}

float quantile_of_known(float *values, size_t count, double share)
{
    size_t known = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i]))
            values[known++] = values[i];
    return quantile(values, known, share);
}
