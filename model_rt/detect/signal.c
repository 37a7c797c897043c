#include "model_rt/detect/signal.h"

#include "model_rt/base/maths.h"

/* No real reading comes near this, and below it a float can hold a variance. */
#define LARGEST 1e18F

#define KNEE 3.0F

void mrt_signals(const uint8_t *kinds, size_t n, const float *values, const float *previous,
                 float *signals)
{
    for (size_t i = 0; i < n; i++) {
        float signal = values[i];
        if (kinds[i] == MRT_CHANGE)
            signal = previous ? signal - previous[i] : MRT_MISSING;
        signals[i] = mrt_known(signal) ? mrt_max(mrt_min(signal, LARGEST), -LARGEST) : MRT_MISSING;
    }
}

void mrt_standardise(const float *center, const float *scale, size_t n, const float *signals,
                     float *standard)
{
    for (size_t i = 0; i < n; i++) {
        const bool known = mrt_known(signals[i]) & (scale[i] > 0);
        const float z = KNEE * mrt_asinh((signals[i] - center[i]) / (KNEE * scale[i]));
        standard[i] = known ? z : MRT_MISSING;
    }
}

float mrt_unstandardise(float center, float scale, float standard)
{
    return center + KNEE * scale * mrt_sinh(standard / KNEE);
}

void mrt_merge(const struct mrt_model *model, const float *standard, float *channels)
{
    float counts[MRT_MAX_CHANNELS] = {0};
    memset(channels, 0, model->shape.channels * sizeof *channels);
    for (size_t i = 0; i < model->metrics; i++) {
        if (mrt_known(standard[i])) {
            channels[model->channels[i]] += (float)model->signs[i] * standard[i];
            counts[model->channels[i]]++;
        }
    }
    for (size_t i = 0; i < model->shape.channels; i++)
        channels[i] /= counts[i]; /* 0 / 0 is NaN */
    if (model->metrics == model->shape.channels)
        return;
    float furthest[MRT_MAX_CHANNELS] = {0};
    for (size_t i = 0; i < model->metrics; i++) {
        const size_t channel = model->channels[i];
        const float gap = (float)model->signs[i] * standard[i] - channels[channel];
        furthest[channel] = mrt_abs(gap) > mrt_abs(furthest[channel]) ? gap : furthest[channel];
    }
    for (size_t i = 0; i < model->shape.channels; i++)
        channels[i] += furthest[i] - mrt_max(mrt_min(furthest[i], KNEE), -KNEE);
}
