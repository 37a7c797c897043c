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

#endif
