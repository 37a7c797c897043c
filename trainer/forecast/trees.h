/* Gradient-boosted trees, on XGBoost: 100 of depth 4, on one thread. */
#ifndef TRAINER_FORECAST_TREES_H
#define TRAINER_FORECAST_TREES_H

#include <stddef.h>

/* NaN in `rows` is a missing value. */
void *trees_fit(const float *rows, size_t count, size_t width, const float *labels);
void trees_score(void *trees, const float *rows, size_t count, size_t width, float *logits);
void trees_free(void *trees);

#endif
