/* From readings to what the network sees. Training and scoring both come through here. */
#ifndef MODEL_RT_DETECT_SIGNAL_H
#define MODEL_RT_DETECT_SIGNAL_H

#include "model_rt/format/model.h"

/* Whether a step of `step_ms` breaks a stream whose samples are usually `usual_ms` apart. */
static inline bool mrt_is_gap(int64_t step_ms, int64_t usual_ms)
{
    return step_ms <= 0 || step_ms / 10 > usual_ms;
}

/* A signal is a metric's value, or its change if its kind says so. `previous` is null at the start
 * and after a gap. */
void mrt_signals(const uint8_t *kinds, size_t n, const float *values, const float *previous,
                 float *signals);

/* Deviations from the centre, nearly linear up to three and logarithmic beyond, which tames
 * outliers yet still ranks them. NaN where the signal is missing or the scale is 0. */
void mrt_standardise(const float *center, const float *scale, size_t n, const float *signals,
                     float *standard);
float mrt_unstandardise(float center, float scale, float standard);

/* Each channel is the mean of its metrics that are present, or NaN. A metric far from that mean
 * takes the channel with it, so that one sick device is not averaged away. */
void mrt_merge(const struct mrt_model *model, const float *standard, float *channels);

#endif
