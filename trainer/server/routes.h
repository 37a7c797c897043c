/* What the trainer answers to an agent that has shown its token. */
#ifndef TRAINER_SERVER_ROUTES_H
#define TRAINER_SERVER_ROUTES_H

#include "trainer/store/store.h"

struct answer {
    unsigned status;  /* HTTP */
    struct blob body; /* with 200 */
    struct fault why; /* with any other */
};

/* `training_share` is what to ask of agents once there is a model. */
struct answer route_report(struct store *store, struct slice body, double training_share);

/* `node` may be null. */
struct answer route_model(struct store *store, const char *node);

#endif
