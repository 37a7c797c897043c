/* Which metrics explain a score. Each is judged by its own deviation, not by its whitened share,
 * so that every metric named is visibly off. */
#include "model_rt/detector.h"
#include "model_rt/maths.h"

/* A metric with less than this share of the strongest one's blame is not worth naming. */
#define WORTH_NAMING 0.15F

static struct mrt_cause cause(const struct mrt_detector *d, size_t i)
{
    const float usual = d->center[i] + d->scale[i] * mrt_sinh(d->mean[i]);
    const float base = d->model->kinds[i] == MRT_CHANGE ? d->values[i] - d->signals[i] : 0;
    return (struct mrt_cause){(uint32_t)i, d->values[i], base + usual};
}

size_t mrt_detector_explain(const struct mrt_detector *d, struct mrt_cause causes[MRT_MAX_CAUSES])
{
    size_t count = 0;
    for (size_t i = 0; i < d->model->shape.metrics; i++) {
        if (!mrt_known(d->signals[i]))
            continue;
        size_t rank = count;
        while (rank && d->blame[i] > d->blame[causes[rank - 1].metric])
            rank--;
        if (rank == MRT_MAX_CAUSES)
            continue;
        count += count < MRT_MAX_CAUSES;
        memmove(causes + rank + 1, causes + rank, (count - 1 - rank) * sizeof *causes);
        causes[rank] = cause(d, i);
    }
    while (count > 1 &&
           d->blame[causes[count - 1].metric] < WORTH_NAMING * d->blame[causes[0].metric])
        count--;
    return count;
}
