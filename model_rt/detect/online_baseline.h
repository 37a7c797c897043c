/* A node's baseline while it is in use: how it is learned, and how it drifts. */
#ifndef MODEL_RT_DETECT_ONLINE_BASELINE_H
#define MODEL_RT_DETECT_ONLINE_BASELINE_H

#include "model_rt/detect/whiten.h"
#include "model_rt/format/baseline.h"

struct mrt_online_baseline {
    const struct mrt_model *model;
    float *center, *scale, *seen; /* of each metric; `seen` counts readings while scaling */
    float *mean;                  /* of each channel */
    float *bias;                  /* of its prediction, once the node has drifted from training */
    struct mrt_whitener level, residual;
    uint32_t samples, phase;
    float thresholds[MRT_MODES];

    /* Only in a baseline that the node is warming up by itself. */
    bool warming_up;
    uint32_t scores;
    float score_mean, score_variance;
};

/* How far a sample lies from the usual level and from its prediction. */
struct mrt_deviations {
    float *level, *residual;               /* NaN where a channel is missing */
    float level_squared, residual_squared; /* whitened */
};

void mrt_online_baseline_lay_out(struct mrt_online_baseline *online, const struct mrt_model *model,
                                 struct mrt_arena *arena);

/* From `baseline`, or from nothing if that is null. */
void mrt_online_baseline_start(struct mrt_online_baseline *online,
                               const struct mrt_baseline *baseline);
struct mrt_baseline mrt_online_baseline_view(const struct mrt_online_baseline *online,
                                             const char *node);

/* Learns each metric's centre and scale, and settles them with the `last` sample. */
void mrt_online_baseline_learn_scales(struct mrt_online_baseline *online, const float *signals,
                                      bool last);

/* Gives a scale to each metric that turns up later. */
void mrt_online_baseline_adopt(struct mrt_online_baseline *online, const float *signals);

/* Takes a sample in with the same weight as all before it. */
void mrt_online_baseline_learn(struct mrt_online_baseline *online,
                               const struct mrt_deviations *deviations);

/* A change that stays is taken for normal in the end, but only after thousands of samples,
 * or after hundreds once it is `overdue`. */
void mrt_online_baseline_drift(struct mrt_online_baseline *online,
                               const struct mrt_deviations *deviations, bool calm, bool overdue);

/* During the warm-up, sets the threshold from its own scores, but never below the fleet's. */
void mrt_online_baseline_learn_score(struct mrt_online_baseline *online, float score);

/* For an outlier: it teaches the covariances only as much as one at the squared distance
 * `distance_cap` would, and the mean nothing. */
void mrt_online_baseline_robust_update(struct mrt_online_baseline *online,
                                       const struct mrt_deviations *deviations, float distance_cap);

#endif
