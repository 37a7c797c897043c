/* Which metrics explain the patterns' score. Each channel is judged by its own deviation, not by
 * its whitened share, so that every metric named is visibly off. */
#include "model_rt/detect/patterns.h"
#include "model_rt/detect/signal.h"
#include "model_rt/detect/tuning.h"

/* A metric at its usual level can still have missed its prediction, which is then what to show. */
static float expected_standard(const struct mrt_patterns *p, size_t metric)
{
    const size_t channel = p->model->channels[metric];
    const float level = p->reference[channel], off = p->channels[channel] - level;
    const float residual = p->deviations.residual[channel];
    const bool by_prediction = off * off < MRT_VISIBLE && residual * residual > MRT_VISIBLE;
    return (float)p->model->signs[metric] *
           (by_prediction ? p->channels[channel] - residual : level);
}

static float squared_gap(const struct mrt_patterns *p, size_t metric)
{
    const float gap = p->standard[metric] - expected_standard(p, metric);
    return gap * gap + 1e-12F;
}

static float expected_value(const struct mrt_patterns *p, const struct mrt_sample *sample, size_t i)
{
    const float usual = mrt_unstandardise(p->node_baseline.center[i], p->node_baseline.scale[i],
                                          expected_standard(p, i));
    const float base = p->model->kinds[i] == MRT_CHANGE ? sample->values[i] - p->signals[i] : 0;
    const bool rounding = mrt_abs(usual) < 1e-3F * p->node_baseline.scale[i];
    return base + (rounding ? 0 : usual);
}

void mrt_patterns_explain(const void *term, const struct mrt_sample *sample,
                          struct mrt_explanation *explanation)
{
    const struct mrt_patterns *p = term;
    const struct mrt_model *model = p->model;
    if (p->out_of_range) {
        mrt_range_explain(&p->range, sample, explanation);
        return;
    }
    float furthest[MRT_MAX_CHANNELS] = {0};
    for (size_t i = 0; i < model->metrics; i++)
        furthest[model->channels[i]] = mrt_max(squared_gap(p, i), furthest[model->channels[i]]);

    for (uint32_t i = 0; i < model->metrics; i++) {
        /* Of the metrics in a channel, the furthest gets its whole blame. */
        const float gap = squared_gap(p, i);
        const float blame = p->contributions[model->channels[i]] *
                            (gap / furthest[model->channels[i]]) * (gap / (gap + MRT_VISIBLE));
        mrt_explanation_add(explanation, (struct mrt_cause){i, sample->values[i],
                                                            expected_value(p, sample, i), blame});
    }
    const struct mrt_cause *causes = explanation->causes;
    while (explanation->count > 1 &&
           causes[explanation->count - 1].weight <
               mrt_min(MRT_WORTH_NAMING * causes[0].weight, MRT_PLAINLY_OFF))
        explanation->count--;
}
