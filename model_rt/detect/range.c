#include "model_rt/detect/range.h"

#include "model_rt/base/maths.h"
#include "model_rt/detect/tuning.h"

uint32_t mrt_range_window_samples(const struct mrt_model *model)
{
    const uint32_t half = mrt_window_samples(model->interval_ms) / 2 | 1;
    return half > MRT_LEAST_WINDOW ? half : MRT_LEAST_WINDOW;
}

void mrt_range_lay_out(struct mrt_range *range, const struct mrt_model *model,
                       struct mrt_arena *arena)
{
    *range = (struct mrt_range){model};
    if (!model->lows)
        return;
    range->windows = mrt_take(arena, model->metrics, sizeof *range->windows);
    for (size_t i = 0; i < model->metrics; i++) {
        const struct mrt_window window = mrt_window_lay_out(
            model->meanings[i].role == MRT_DEMAND ? mrt_range_window_samples(model) : 0, arena);
        if (range->windows)
            range->windows[i] = window;
    }
}

/* The sample must be outside too, so that the score falls as soon as the change is over. */
static float score_of(const struct mrt_range *range, size_t i, float signal)
{
    const struct mrt_model *model = range->model;
    const float low = model->lows[i], high = model->highs[i];
    if (!(signal > high || signal < low) || !range->windows[i].size ||
        !mrt_window_is_full(&range->windows[i]))
        return 0;
    const float median = mrt_window_median(&range->windows[i]);
    const float outside =
        signal > high ? mrt_min(signal, median) - high : low - mrt_max(signal, median);
    return mrt_max(outside / (MRT_RANGE_LIMIT * (high - low + MRT_LEAST_WIDTH * model->scales[i])),
                   0);
}

float mrt_range_step(struct mrt_range *range, const float *signals)
{
    float furthest = 0;
    for (size_t i = 0; range->windows && i < range->model->metrics; i++) {
        if (!range->windows[i].size || !mrt_known(signals[i]))
            continue;
        mrt_window_add(&range->windows[i], signals[i]);
        furthest = mrt_max(score_of(range, i, signals[i]), furthest);
    }
    return mrt_min(furthest, 1e6F);
}

void mrt_range_explain(const struct mrt_range *range, const struct mrt_sample *sample,
                       struct mrt_explanation *explanation)
{
    const struct mrt_model *model = range->model;
    for (uint32_t i = 0; range->windows && i < model->metrics; i++) {
        const float signal = sample->signals[i], score = score_of(range, i, signal);
        const float edge = signal > model->highs[i] ? model->highs[i] : model->lows[i];
        if (score > MRT_CALM_SHARE)
            mrt_explanation_add(
                explanation,
                (struct mrt_cause){i, sample->values[i], sample->values[i] - signal + edge, score});
    }
}
