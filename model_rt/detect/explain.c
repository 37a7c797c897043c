/* Which metrics explain a score. Each channel is judged by its own deviation, not by its whitened
 * share, so that every metric named is visibly off. */
#include "model_rt/base/maths.h"
#include "model_rt/detect/detector.h"
#include "model_rt/detect/signal.h"

/* A metric is worth naming with this share of the strongest one's blame, or with this much. */
#define WORTH_NAMING 0.15F
#define PLAINLY_OFF 25.0F

/* In squared deviations. A metric that is off by less at this moment would explain nothing. */
#define VISIBLE 0.05F

static float expected_standard(const struct mrt_detector *d, size_t metric)
{
    return (float)d->model->signs[metric] * d->reference[d->model->channels[metric]];
}

static float squared_gap(const struct mrt_detector *d, size_t metric)
{
    const float gap = d->standard[metric] - expected_standard(d, metric);
    return gap * gap + 1e-12F;
}

static struct mrt_cause cause(const struct mrt_detector *d, size_t i)
{
    const float usual = mrt_unstandardise(d->node_baseline.center[i], d->node_baseline.scale[i],
                                          expected_standard(d, i));
    const float base = d->model->kinds[i] == MRT_CHANGE ? d->values[i] - d->signals[i] : 0;
    const bool rounding = mrt_abs(usual) < 1e-3F * d->node_baseline.scale[i];
    return (struct mrt_cause){(uint32_t)i, d->values[i], base + (rounding ? 0 : usual)};
}

size_t mrt_detector_explain(const struct mrt_detector *d, struct mrt_cause causes[MRT_MAX_CAUSES])
{
    const struct mrt_model *model = d->model;
    float furthest[MRT_MAX_CHANNELS] = {0}, blames[MRT_MAX_CAUSES] = {0};
    for (size_t i = 0; i < model->metrics; i++)
        furthest[model->channels[i]] = mrt_max(squared_gap(d, i), furthest[model->channels[i]]);

    size_t count = 0;
    for (size_t i = 0; i < model->metrics; i++) {
        /* Of the metrics in a channel, the furthest gets its whole blame. */
        const float gap = squared_gap(d, i);
        const float blame = d->contributions[model->channels[i]] *
                            (gap / furthest[model->channels[i]]) * (gap / (gap + VISIBLE));
        size_t rank = count;
        while (rank && blame > blames[rank - 1])
            rank--;
        if (rank == MRT_MAX_CAUSES || !mrt_known(d->signals[i]) || !mrt_known(blame))
            continue;
        count += count < MRT_MAX_CAUSES;
        memmove(causes + rank + 1, causes + rank, (count - 1 - rank) * sizeof *causes);
        memmove(blames + rank + 1, blames + rank, (count - 1 - rank) * sizeof *blames);
        causes[rank] = cause(d, i);
        blames[rank] = blame;
    }
    while (count > 1 && blames[count - 1] < mrt_min(WORTH_NAMING * blames[0], PLAINLY_OFF))
        count--;
    return count;
}
