/* Measures a deviation against the covariance of a node's earlier ones (Mahalanobis).
 *
 * A deviation is NaN where the metric is missing. Such metrics are left out exactly: the distance
 * is the one that a covariance of only the others would give. */
#ifndef MODEL_RT_DETECT_WHITEN_H
#define MODEL_RT_DETECT_WHITEN_H

#include <stdbool.h>

#include "model_rt/base/arena.h"
#include "model_rt/base/triangle.h"

struct mrt_whitener {
    size_t n;
    float ridge;        /* added to every variance */
    const float *noise; /* added to each */
    float *cov;
    float *factor;  /* cov = L D L': L below its diagonal, in whole padded columns */
    float *inverse; /* 1 / D */
    float *present; /* 1 or 0: the metrics that `factor` covers */
    float *work, *keep;
    float unfactored; /* how much weight `cov` has taken since `factor` was made */
};

/* The arena's memory must be zeroed. */
void mrt_whitener_lay_out(struct mrt_whitener *w, size_t n, float ridge, const float *noise,
                          struct mrt_arena *arena);

/* Starts from `cov`, or from the identity if that is null. */
void mrt_whitener_reset(struct mrt_whitener *w, const float *cov);

/* Returns the squared distance. `samples` is how many stand behind the covariance: the fewer, the
 * less its correlations are believed. */
float mrt_whitener_distance(struct mrt_whitener *w, const float *deviation, uint32_t samples);

/* Blends the deviation into the covariance with the given weight. */
void mrt_whitener_learn(struct mrt_whitener *w, const float *deviation, float weight);

static inline float mrt_whitener_variance(const struct mrt_whitener *w, size_t i)
{
    return w->cov[mrt_diagonal(w->n, i)] + w->ridge + w->noise[i];
}

#endif
