/* When a group is due for a training. */
#ifndef TRAINER_STORE_TRAININGS_H
#define TRAINER_STORE_TRAININGS_H

#include "trainer/store/store.h"

/* The first model is due once a node has sent `first_samples`, so that a large fleet's model knows
 * more than its first minute. Later ones are due `every_ms` after the last, if windows have come
 * and none is on trial. An outdated one does not wait for that: its successor is due once a node
 * with a current agent has sent `first_samples` new ones. */
bool training_is_due(struct store *store, const char *group, int64_t first_samples,
                     int64_t every_ms, int64_t now_ms);

/* That the group has sent since its last model. */
int64_t training_new_samples(struct store *store, const char *group);

/* An operator's wish for a training now, which `serve` finds, by when it was made, and answers.
 * `failure` is null if all went well. */
bool training_ask(struct store *store, const char *group, struct error *err);
int64_t training_was_asked(struct store *store, const char *group);
void training_answer(struct store *store, const char *group, int64_t asked_ms,
                     const struct error *failure);
bool trainings_any_asked(struct store *store);

#endif
