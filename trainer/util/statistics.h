/* Means, deviations and quantiles. */
#ifndef TRAINER_UTIL_STATISTICS_H
#define TRAINER_UTIL_STATISTICS_H

#include <math.h>
#include <stddef.h>

/* Starts zeroed. */
struct moments {
    double count, mean, squares;
};

/* Skips NaN. */
static inline void moments_add(struct moments *moments, double x)
{
    if (isnan(x))
        return;
    const double gap = x - moments->mean;
    moments->mean += gap / ++moments->count;
    moments->squares += gap * (x - moments->mean);
}

/* NaN if there were no values. */
static inline double moments_deviation(const struct moments *moments)
{
    return moments->count > 0 ? sqrt(moments->squares / moments->count) : NAN;
}

/* Sorts `values`, which hold no NaN, and interpolates. NaN if there are none. */
float quantile(float *values, size_t count, double share);

/* The same of those that are not NaN. It overwrites `values`. */
float quantile_of_known(float *values, size_t count, double share);

/* Kneedle: the point of a falling curve that lies furthest below the line between its ends. */
size_t knee(const double *curve, size_t count);

#endif
