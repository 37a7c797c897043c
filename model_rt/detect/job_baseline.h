/* The two references that a running job is held against: its own first samples, which serve a job
 * that nobody has run before, and a pattern, which serves a node that was sick from the start. */
#ifndef MODEL_RT_DETECT_JOB_BASELINE_H
#define MODEL_RT_DETECT_JOB_BASELINE_H

#include "model_rt/base/arena.h"
#include "model_rt/format/model.h"

struct mrt_job_baseline {
    float *counts, *mean, *squares;
};

void mrt_job_baseline_lay_out(struct mrt_job_baseline *baseline, size_t channels,
                              struct mrt_arena *arena);
void mrt_job_baseline_forget(struct mrt_job_baseline *baseline, size_t channels);

/* Takes a sample in while the reference is filling. After that, its mean only drifts. */
void mrt_job_baseline_learn(struct mrt_job_baseline *baseline, const struct mrt_model *model,
                            const float *channels, bool calm);

/* Each returns a root mean square in deviations, and each channel's square in `terms`. */
float mrt_job_baseline_distance(const struct mrt_job_baseline *baseline,
                                const struct mrt_model *model, const struct mrt_pattern *pattern,
                                const float *channels, float *terms);
float mrt_pattern_distance(const struct mrt_model *model, const struct mrt_pattern *pattern,
                           const float *channels, float *terms);

/* The kind of job that this one sample is most like; the general pattern if there is no other. */
const struct mrt_pattern *mrt_likeliest_pattern(const struct mrt_model *model,
                                                const float *channels);

#endif
