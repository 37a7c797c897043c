/* What an operator does about nodes and alerts. Each is one transaction, and is journalled. */
#ifndef TRAINER_ALERTS_OPERATOR_ACTIONS_H
#define TRAINER_ALERTS_OPERATOR_ACTIONS_H

#include "trainer/store/store.h"

struct silence {
    const char *nodes, *reason; /* a host list; the reason may be null */
    int64_t for_ms;             /* 0 ends it */
    size_t count, unknown;      /* of the nodes; filled in */
};

bool store_silence(struct store *store, struct silence *silence, struct error *err);

bool store_acknowledge(struct store *store, int64_t alert, bool seen, struct error *err);

/* An agent closes its own finding, after its next report. */
bool store_clear(struct store *store, int64_t alert, struct error *err);

#endif
