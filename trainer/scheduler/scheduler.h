/* What draining needs of a scheduler. Each NAME.c in this folder defines `scheduler_NAME`, and the
 * build lists them all in `schedulers`. */
#ifndef TRAINER_SCHEDULER_SCHEDULER_H
#define TRAINER_SCHEDULER_SCHEDULER_H

#include "common/error.h"
#include "trainer/util/name_set.h"

/* Every reason that Picket gives starts with this, so it knows its own drains again. */
#define DRAIN_REASON_PREFIX "picket: "

enum node_standing { NODE_UNKNOWN, NODE_IN_SERVICE, NODE_OUT_OF_SERVICE };

/* Each function returns false if the scheduler did not answer. */
struct scheduler {
    const char *name;    /* the value of the key `drain` */
    const char *title;   /* as in "Slurm has no such node" */
    const char *program; /* as in "scontrol failed" */

    /* Adds the nodes whose reason starts with DRAIN_REASON_PREFIX. */
    bool (*list_drained)(const struct scheduler *self, struct name_set *nodes, struct error *err);

    /* A node that has any reason is out of service, since a drain would replace that reason. */
    bool (*look_up)(const struct scheduler *self, const char *node, enum node_standing *standing,
                    struct error *err);

    /* The reason has only letters, digits, blanks and ",.:_-/()?". */
    bool (*drain)(const struct scheduler *self, const char *node, const char *reason,
                  struct error *err);
};

/* Ends with null. */
extern const struct scheduler *const schedulers[];

#endif
