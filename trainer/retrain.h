/* Training from stores, by hand or on `serve`'s schedule. */
#ifndef TRAINER_RETRAIN_H
#define TRAINER_RETRAIN_H

#include "trainer/learn/train.h"
#include "trainer/store/store.h"

/* Trains on all the stores together, and publishes in each. Unless `afresh` or given a base, it
 * updates the first store's current model where that still fits. The caller frees `file`, which is
 * empty if training failed. */
bool retrain(struct store *stores, size_t count, const char *group, struct training training,
             bool afresh, struct blob *file, struct fault *why);

/* The first model is due once a node has sent `first_samples`, so that a large fleet's model knows
 * more than its first minute. Later ones are due `every_ms` after the last, if windows have come.
 */
bool retrain_is_due(struct store *store, const char *group, int64_t first_samples,
                    int64_t every_ms);

#endif
