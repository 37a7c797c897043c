/* Published models. A group's current one is its newest that has not been rolled back. */
#ifndef TRAINER_STORE_MODELS_H
#define TRAINER_STORE_MODELS_H

#include "trainer/store/store.h"

/* Checks the model file, signs its parts, and makes it current. `origin` is one word. */
bool store_publish(struct store *store, const char *group, struct blob bytes, const char *origin,
                   struct fault *why);

/* Withdraws the current model in favour of the one before. */
bool store_rollback(struct store *store, const char *group, struct fault *why);

/* The current model's ID, or 0. Check the store's `sql` afterwards. */
uint64_t store_current_model(struct store *store, const char *group);

/* The current model's file, if this trainer trained it; otherwise empty. Check likewise. */
struct blob store_trained_file(struct store *store, const char *group);

/* The current model as `node` should get it, framed; empty if there is none. Check likewise. */
struct blob store_model_for(struct store *store, const char *node);

#endif
