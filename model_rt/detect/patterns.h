/* The term of patterns. It holds demand, and metrics of no known role, against the job's pattern
 * and its own first samples; or without job records, against the node's baseline. */
#ifndef MODEL_RT_DETECT_PATTERNS_H
#define MODEL_RT_DETECT_PATTERNS_H

#include "model_rt/detect/job_baseline.h"
#include "model_rt/detect/online_baseline.h"
#include "model_rt/detect/range.h"
#include "model_rt/detect/segment.h"
#include "model_rt/nn/net.h"

/* Without a baseline it passes through these in turn. */
enum mrt_stage {
    MRT_SCALING,     /* learns each signal's centre and scale */
    MRT_FITTING,     /* learns the covariances */
    MRT_CALIBRATING, /* scores, to learn the threshold */
    MRT_WATCHING,
};

struct mrt_patterns {
    const struct mrt_model *model;
    bool warns; /* the model has metrics of no known role */
    enum mrt_stage stage;
    uint32_t stage_left; /* samples until the next stage; 0 stays in this one */
    struct mrt_online_baseline node_baseline;
    struct mrt_net net;
    struct mrt_segment segment;
    struct mrt_job_baseline job_baseline;
    struct mrt_range range;
    uint32_t pattern;
    uint32_t job, job_age, short_jobs; /* the last of those is counted on end */
    uint32_t alerting;                 /* samples since the alert opened */
    bool notice;                       /* what it opened as */
    struct mrt_alert stale;  /* a notice that was ended while its cause goes on: no new one opens */
    bool anomalous_at_start; /* so the job's first samples are no reference */
    bool has_prediction, has_score;
    float outlier_weight; /* in fitting: see mrt_detector_fit_sample */
    float fast, slow, score;

    /* Of the newest sample. */
    float *signals, *standard; /* for each metric; missing if it has another role */
    float *channels, *prediction;
    struct mrt_deviations deviations;
    const float *reference; /* the level that it was held against */
    float distance;         /* how far it was from that */
    bool out_of_range;      /* the range's score is the higher, and over the threshold */
    float *contributions;   /* each channel's own recent deviation */
};

/* In patterns_explain.c. */
void mrt_patterns_explain(const void *term, const struct mrt_sample *sample,
                          struct mrt_explanation *explanation);

#endif
