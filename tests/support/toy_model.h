/* A model of the default shape with random weights, and simulated samples to feed it. */
#ifndef TESTS_SUPPORT_TOY_MODEL_H
#define TESTS_SUPPORT_TOY_MODEL_H

#include "model_rt/detect/detector.h"
#include "trainer/util/random.h"

/* Has the first `metrics` of the catalogue. Valid until the next call. */
struct mrt_model *toy_model(size_t metrics);

/* Noise of about each metric's floor, with a part that all metrics share. */
void toy_sample(struct random *random, size_t metrics, float *values);

/* Allocated; free it. */
struct mrt_detector *toy_detector(const struct mrt_model *model,
                                  const struct mrt_baseline *baseline,
                                  const struct mrt_kernel *kernel);

/* Of the last sample that was fed. */
extern int64_t toy_time_ms;

/* Feeds `count` more samples a second apart, and returns the last verdict. */
struct mrt_verdict toy_feed(struct mrt_detector *detector, struct random *random, size_t count);

#endif
