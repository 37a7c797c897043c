#include "trainer/learn/statistics.h"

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
