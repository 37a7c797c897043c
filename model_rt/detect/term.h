/* What every term is made of. detector.c has the table of them. */
#ifndef MODEL_RT_DETECT_TERM_H
#define MODEL_RT_DETECT_TERM_H

#include "model_rt/base/arena.h"
#include "model_rt/detect/verdict.h"
#include "model_rt/format/baseline.h"
#include "model_rt/nn/kernel.h"

struct mrt_sample {
    const float *values, *signals; /* for each metric: see signal.h */
    uint32_t job;
    bool follows;          /* straight after the one before */
    bool frozen;           /* nothing is to be learned from it for good */
    float threshold_scale; /* of warnings */
};

struct mrt_term_methods {
    /* Takes the term's state from the arena, zeroed. While that only counts, it returns null. */
    void *(*lay_out)(const struct mrt_model *model, const struct mrt_kernel *kernel,
                     struct mrt_arena *arena);

    /* With a null `baseline`, the term warms up its own. */
    void (*start)(void *term, const struct mrt_baseline *baseline);

    /* Scores a sample that has some reading, and moves the alert on. */
    struct mrt_term_verdict (*judge)(void *term, const struct mrt_sample *sample,
                                     struct mrt_alert *alert);

    /* Of the sample that it has just judged. */
    void (*explain)(const void *term, const struct mrt_sample *sample,
                    struct mrt_explanation *explanation);

    /* Takes what it alerts for as normal, for as long as that lasts. */
    void (*accept)(void *term);
};

extern const struct mrt_term_methods mrt_overhead_term, mrt_responses_term, mrt_sources_term,
    mrt_patterns_term;

#endif
