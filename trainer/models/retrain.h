/* Training from stores, by hand or on `serve`'s schedule. */
#ifndef TRAINER_MODELS_RETRAIN_H
#define TRAINER_MODELS_RETRAIN_H

#include "trainer/learn/train.h"
#include "trainer/store/models.h"

struct retraining {
    struct publication publication;
    bool afresh; /* do not update the first store's current model, even if that still fits */
    bool force;  /* publish without the checks */
};

/* Trains on all the stores together, checks the model, and publishes it in each. The caller frees
 * `file`, which is empty if training failed. */
bool retrain(struct store *stores, size_t count, struct training training, struct retraining how,
             struct blob *file, struct error *err);

/* Checks a model from elsewhere on the store's samples, and publishes it. */
bool retrain_adopt(struct store *store, struct blob file, struct retraining how, struct error *err);

/* The first model is due once a node has sent `first_samples`, so that a large fleet's model knows
 * more than its first minute. Later ones are due `every_ms` after the last, if windows have come
 * and none is on trial. */
bool retrain_is_due(struct store *store, const char *group, int64_t first_samples,
                    int64_t every_ms);

/* An operator's wish for a training now, which `serve` finds, by when it was made, and answers.
 * `failure` is null if all went well. */
bool retrain_ask(struct store *store, const char *group, struct error *err);
int64_t retrain_was_asked(struct store *store, const char *group);
void retrain_answer(struct store *store, const char *group, int64_t asked_ms,
                    const struct error *failure);

#endif
