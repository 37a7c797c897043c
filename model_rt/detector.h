/* Scores one node's samples, one at a time. The agent and `picket replay` both run this, and the
 * trainer fits baselines with it. docs/detection.md explains the method. */
#ifndef MODEL_RT_DETECTOR_H
#define MODEL_RT_DETECTOR_H

#include "model_rt/alert.h"
#include "model_rt/baseline.h"
#include "model_rt/net.h"
#include "model_rt/whiten.h"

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

    /* The baseline. */
    struct mrt_usual usual;
    float *center, *scale, *mean;
    struct mrt_whitener level, residual;

    /* The stream. */
    struct mrt_net net;
    struct mrt_alert alert;
    bool started, has_prediction;
    int64_t time_ms, step_ms;
    uint32_t drift_phase;
    float score;
    float departure; /* the newest sample's squared distance from the usual level */
    float *values, *signals, *standard, *prediction; /* of the newest sample */
    float *level_gap, *residual_gap;
    float *blame; /* each metric's own recent deviation */
    float *seen;  /* while scaling: readings so far */
};

size_t mrt_detector_bytes(const struct mrt_model *model);

/* `memory` has mrt_detector_bytes(), aligned as malloc would; it and `model` must outlive the
 * detector. With a null `baseline` the detector warms up its own. */
struct mrt_detector *mrt_detector_init(void *memory, const struct mrt_model *model,
                                       const struct mrt_baseline *baseline,
                                       const struct mrt_kernel *kernel);

/* `values` are in the model's order, with NaN for what is missing. */
struct mrt_verdict mrt_detector_step(struct mrt_detector *d, int64_t time_ms, const float *values);

/* The metrics that best explain the newest score, the strongest first. Returns how many. */
size_t mrt_detector_explain(const struct mrt_detector *d, struct mrt_cause causes[MRT_MAX_CAUSES]);

/* Continues an alert that another detector opened, so that one incident stays one alert. */
void mrt_detector_inherit_alert(struct mrt_detector *d);

/* For the trainer, which knows the scales and chooses the stages itself. */
void mrt_detector_set_scales(struct mrt_detector *d, const float *center, const float *scale);
void mrt_detector_hold_stage(struct mrt_detector *d, enum mrt_stage stage);
struct mrt_baseline mrt_detector_baseline(const struct mrt_detector *d, const char *node);

#endif
