/* The faults that a drill can inject, and what should be found for each. */
#ifndef TRAINER_DRILL_FAULTS_H
#define TRAINER_DRILL_FAULTS_H

#include "trainer/drill/fake_node.h"
#include "trainer/drill/workload.h"

enum drill_trait {
    USES_STRESS = 1,
    USES_JOB = 2,  /* it strikes a job of the drill's own, which computes */
    USES_LINK = 4, /* or one that talks to the drill's network namespace */
    USES_MEMORY = 8,
    USES_DISK = 16,
    USES_TRAINER = 32, /* only a trainer can notice it */
    ONLY_DEMAND = 64,  /* the node is sound and only its job is not, so a notice catches it */
};

/* A real fault has `inject`. A staged one has `stage`, which is called again and again. */
struct drill {
    const char *name, *what;
    unsigned traits;
    const char *kind; /* of the finding that catches it */
    /* What a right explanation names, with spaces between: any of these metrics, as "+name" for too
     * high and "-name" for too low; or the device. */
    const char *signs;
    bool (*inject)(struct workload *workload, struct error *err);
    void (*stage)(struct fake_node *node);
};

enum { DRILL_COUNT = 22 };
extern const struct drill drills[DRILL_COUNT];

#endif
