/* Scores one node's samples, one at a time. The agent and `picket replay` both run this, and the
 * trainer fits baselines with it. docs/detection.md explains the method. */
#ifndef MODEL_RT_DETECT_DETECTOR_H
#define MODEL_RT_DETECT_DETECTOR_H

#include "model_rt/detect/alert.h"
#include "model_rt/detect/job_baseline.h"
#include "model_rt/detect/online_baseline.h"
#include "model_rt/detect/segment.h"
#include "model_rt/nn/net.h"

/* A detector without a baseline passes through these in turn. */
enum mrt_stage {
    MRT_SCALING,     /* learns each signal's centre and scale */
    MRT_FITTING,     /* learns the covariances */
    MRT_CALIBRATING, /* scores, to learn the threshold */
    MRT_WATCHING,
};

enum { MRT_WARM_UP_SAMPLES = 120, MRT_MAX_CAUSES = 5 };

struct mrt_verdict {
    float score;     /* NaN before there is one, and for a sample with no reading */
    float instant;   /* the sample's own score, before smoothing */
    float threshold; /* NaN until the detector watches */
    bool alert;
    enum mrt_event event;
};

struct mrt_cause {
    uint32_t metric;
    float observed, expected; /* in the metric's own unit */
};

struct mrt_detector {
    const struct mrt_model *model;
    enum mrt_stage stage;
    uint32_t stage_left; /* samples until the next stage; 0 stays in this one */
    struct mrt_online_baseline node_baseline;
    struct mrt_net net;
    struct mrt_segment segment;
    struct mrt_job_baseline job_baseline;
    struct mrt_alert alert;
    uint32_t alerting; /* samples since it opened */
    uint32_t pattern;
    bool started, has_prediction, has_score;
    float outlier_weight;    /* for the trainer: above 0, a sample is fitted with
                                mrt_online_baseline_robust_update */
    bool anomalous_at_start; /* so the job's first samples are no reference */
    bool frozen; /* set by the caller: it scores, but learns only a job's first samples */
    int64_t time_ms, step_ms;
    float fast, slow, score;

    /* Of the newest sample. */
    float *values, *signals, *standard; /* for each metric */
    float *channels, *prediction;
    struct mrt_deviations deviations;
    const float *reference; /* the level that it was held against */
    float distance;         /* how far it was from that */
    float departure; /* the lesser of the last two distances: a spike does not explain an alert */
    float *contributions; /* each channel's own recent deviation */
};

size_t mrt_detector_bytes(const struct mrt_model *model);

/* `memory` has mrt_detector_bytes(), aligned as malloc would; it and `model` must outlive the
 * detector. With a null `baseline` the detector warms up its own. */
struct mrt_detector *mrt_detector_init(void *memory, const struct mrt_model *model,
                                       const struct mrt_baseline *baseline,
                                       const struct mrt_kernel *kernel);

/* `values` are in the model's order, with NaN for what is missing. `job` is any number that changes
 * when the node's set of jobs does, idle included, or MRT_NO_JOB_RECORDS. */
struct mrt_verdict mrt_detector_step(struct mrt_detector *d, int64_t time_ms, uint32_t job,
                                     const float *values);

/* The metrics that best explain the newest score, the strongest first. Returns how many. */
size_t mrt_detector_explain(const struct mrt_detector *d, struct mrt_cause causes[MRT_MAX_CAUSES]);

/* Continues an alert that another detector opened, so that one incident stays one alert. */
void mrt_detector_inherit_alert(struct mrt_detector *d);

/* Ends the alert without an event, and starts the smoothed score afresh. */
void mrt_detector_forget_alert(struct mrt_detector *d);

/* For the trainer, which knows a node's scales: from here on the detector only fits the rest. */
void mrt_detector_fit(struct mrt_detector *d, const float *center, const float *scale);

#endif
