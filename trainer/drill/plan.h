/* Which faults to inject, within which caps. */
#ifndef TRAINER_DRILL_PLAN_H
#define TRAINER_DRILL_PLAN_H

#include "trainer/drill/faults.h"

enum { PLAN_MOST_ROUNDS = 200 };

/* Faults that are injected together. */
struct round {
    char name[400];
    const struct drill *faults[DRILL_COUNT];
    size_t count;
    unsigned traits; /* of them all */
    bool real, staged;
};

struct plan {
    struct round *rounds;
    size_t count;
    struct round whole; /* every fault in it, once */

    /* As the flags give them. 0 is the default for fault_ms and memory_mib. */
    const char *scratch, *own_jobs;
    int64_t fault_ms, most_ms, memory_mib, disk_mib;
    bool control;
};

/* Adds "all", "real", "staged", or names with '+' between them. */
bool plan_add(struct plan *plan, const char *words, struct error *err);

/* Sets the default for memory, and fails if this node lacks a tool or the room. */
bool plan_fit(struct plan *plan, struct error *err);

/* On stderr. `node` is null if all is staged. */
void plan_tell(const struct plan *plan, const char *node);

#endif
