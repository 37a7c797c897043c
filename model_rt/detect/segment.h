/* A segment is one job, one idle gap, or without job records the stretch between two change points.
 * Its first samples describe it, and choose its pattern. Training cuts history with this code too.
 */
#ifndef MODEL_RT_DETECT_SEGMENT_H
#define MODEL_RT_DETECT_SEGMENT_H

#include "model_rt/base/arena.h"
#include "model_rt/format/model.h"

enum {
    MRT_SETTLE_SAMPLES = 8,  /* a job's start, which is like nothing else and describes nothing */
    MRT_PREFIX_SAMPLES = 12, /* the ones after those, which do */
    MRT_JOB_BASELINE_SAMPLES = 32, /* likewise after them: the job's own reference */
    MRT_NO_JOB_RECORDS = 0,
};

enum mrt_turn { MRT_GOES_ON, MRT_BEGAN, MRT_DESCRIBED };

struct mrt_segment {
    size_t n;
    uint32_t job;    /* any number that changes with the node's jobs, or MRT_NO_JOB_RECORDS */
    uint32_t age;    /* samples so far */
    uint32_t strain; /* samples in a row that were far from the prefix */
    float *prefix;   /* [MRT_PREFIX_SAMPLES][n] */
    float *recent;
    float *features; /* [n][MRT_FEATURES] once it is described; NaN for a missing channel */
};

void mrt_segment_lay_out(struct mrt_segment *segment, size_t channels, struct mrt_arena *arena);

/* The next sample begins a new segment. */
void mrt_segment_end(struct mrt_segment *segment);

enum mrt_turn mrt_segment_step(struct mrt_segment *segment, uint32_t job, const float *channels);

/* The mean squared difference of two sets of features, over the channels that both have. */
float mrt_feature_distance(const struct mrt_model *model, const float *a, const float *b);

/* The nearest pattern that has the features within its radius, or 0. */
size_t mrt_match(const struct mrt_model *model, const float *features);

#endif
