/* The terms of overhead and of responses. Each of their metrics has a usual level and a limit, and
 * its score is how many limits it has stayed beyond that level. Neither looks at the job, and
 * neither drifts, so a slow leak is not explained away. */
#ifndef MODEL_RT_DETECT_LIMITS_H
#define MODEL_RT_DETECT_LIMITS_H

#include "model_rt/detect/predictor.h"
#include "model_rt/detect/term.h"
#include "model_rt/detect/window.h"

struct mrt_limited {
    uint32_t metric;
    uint32_t output; /* the predictor's, or MRT_MAX_OUTPUTS if it has none for this metric */
    bool settled;    /* `usual` is known */
    float usual, limit;
    float accepted;           /* what the operator has allowed on top, while it lasts */
    struct mrt_window window; /* of its residuals */

    /* Of the newest sample. */
    float residual; /* the reading less its prediction; NaN if either is missing */
    float lasting;  /* the window's median, or for overhead its least */
    float excess;   /* how far that is from the usual, on the side that is bad */
};

struct mrt_limits {
    const struct mrt_model *model;
    enum mrt_role role;
    struct mrt_prediction prediction;
    struct mrt_limited *metrics;
    size_t count;
    uint32_t warm_up_left;
    enum mrt_subject subject; /* of the metric that was last over its limit */
    bool judging;             /* some metric has had a score */
};

/* Writes the levels that it has learned into a baseline's arrays. */
void mrt_limits_export(const struct mrt_limits *limits, float *center, float *scale);

#endif
