/* How far the furthest demand has stayed outside all that training saw of it. A mean over the
 * channels would drown a change that moves one. */
#ifndef MODEL_RT_DETECT_RANGE_H
#define MODEL_RT_DETECT_RANGE_H

#include "model_rt/detect/term.h"
#include "model_rt/detect/window.h"

struct mrt_range {
    const struct mrt_model *model;
    struct mrt_window *windows; /* for each metric; of size 0 if it is no demand */
};

/* Shorter than the other terms', since a job's phases are. */
uint32_t mrt_range_window_samples(const struct mrt_model *model);

void mrt_range_lay_out(struct mrt_range *range, const struct mrt_model *model,
                       struct mrt_arena *arena);

/* Takes a sample in, and returns its score, whose threshold is 1. */
float mrt_range_step(struct mrt_range *range, const float *signals);

void mrt_range_explain(const struct mrt_range *range, const struct mrt_sample *sample,
                       struct mrt_explanation *explanation);

#endif
