/* Scores one node's samples, one at a time. The agent and `picket replay` both run this, and the
 * trainer fits baselines with it. docs/detection.md explains the method. */
#ifndef MODEL_RT_DETECT_DETECTOR_H
#define MODEL_RT_DETECT_DETECTOR_H

#include "model_rt/detect/segment.h"
#include "model_rt/detect/tuning.h"
#include "model_rt/detect/verdict.h"
#include "model_rt/format/baseline.h"
#include "model_rt/nn/kernel.h"

struct mrt_detector;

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

/* The metrics behind a term's newest score. There may be none while its alert is closing. */
struct mrt_explanation mrt_detector_explain(const struct mrt_detector *d, enum mrt_term term);

/* Whether it has a baseline, or has warmed up. */
bool mrt_detector_is_watching(const struct mrt_detector *d);

/* The node's baseline as it is now, which points into the detector. False while it is too young to
 * be worth keeping. */
bool mrt_detector_baseline(struct mrt_detector *d, const char *node, struct mrt_baseline *baseline);

/* While it is frozen it scores, but learns only a job's first samples. */
void mrt_detector_freeze(struct mrt_detector *d, bool frozen);

/* Multiplies the thresholds of warnings, which the trainer moves to hold its dial. */
void mrt_detector_scale_thresholds(struct mrt_detector *d, float scale);

/* Continues an alert that another detector opened, so that one incident stays one alert. */
void mrt_detector_inherit_alert(struct mrt_detector *d, enum mrt_term term);

/* Each ends a term's alert without an event. After the first, a cause that lasts opens it again.
 * After the second, overhead, responses and sources count as normal for as long as they stay so. */
void mrt_detector_forget_alert(struct mrt_detector *d, enum mrt_term term);
void mrt_detector_accept(struct mrt_detector *d, enum mrt_term term);

/* ---- For the trainer ---- */

/* It knows a node's scales: from here on the detector only fits the rest. */
void mrt_detector_fit(struct mrt_detector *d, const float *center, const float *scale);

/* Above 0, the next samples are outliers, which together may teach the covariances only so much:
 * see mrt_online_baseline_robust_update. */
void mrt_detector_weigh_outliers(struct mrt_detector *d, float weight);

/* To read: patterns.h. */
const struct mrt_patterns *mrt_detector_patterns(const struct mrt_detector *d);

#endif
