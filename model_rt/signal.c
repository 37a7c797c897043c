#include "model_rt/signal.h"

#include "model_rt/maths.h"
#include "model_rt/model.h"

/* No real reading comes near this, and below it a float can hold a variance. */
#define LARGEST 1e18F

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
        const float z = mrt_asinh((signals[i] - center[i]) / scale[i]);
        standard[i] = known ? z : MRT_MISSING;
    }
}
