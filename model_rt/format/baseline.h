/* What is usual on one node, under one model. */
#ifndef MODEL_RT_FORMAT_BASELINE_H
#define MODEL_RT_FORMAT_BASELINE_H

#include "model_rt/format/model.h"

/* Points into the bytes that it was read from, or into a detector. */
struct mrt_baseline {
    uint64_t model_id;
    const char *node;
    uint32_t metrics, channels;
    uint32_t samples; /* behind the means and covariances */
    float thresholds[MRT_MODES];
    /* Of each metric; a scale of 0 means never seen. For a response or an overhead, they are the
     * node's own usual level and its own limit: see mrt_model. */
    const float *center, *scale;
    const float *mean;                     /* of each channel */
    const float *level_cov, *residual_cov; /* packed: see whiten.h */
};

/* Also checks that the baseline belongs to `model`. */
bool mrt_baseline_read(struct mrt_baseline *baseline, const struct mrt_model *model,
                       const void *part, size_t size, struct error *err);

/* For a part that mrt_baseline_read has accepted: skips the checks. */
void mrt_baseline_view(struct mrt_baseline *baseline, const void *part, size_t size);

/* Returns the part's size. With a null `out` it only measures. */
size_t mrt_baseline_write(const struct mrt_baseline *baseline, void *out);

#endif
