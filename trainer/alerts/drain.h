/* Drains the nodes that have a certain fault of their own. It resumes none, and drains a node once
 * for an alert, so an administrator has the last word. */
#ifndef TRAINER_ALERTS_DRAIN_H
#define TRAINER_ALERTS_DRAIN_H

#include "common/clock.h"
#include "trainer/scheduler/scheduler.h"
#include "trainer/store/store.h"

struct drainer {
    const struct scheduler *scheduler;
    bool dry_run;
    int64_t cap; /* on the nodes that Picket has drained at any time */
    /* A node that reports with the fleet's token must do so from its own address. */
    bool (*has_address)(const char *node, const char *address);

    int64_t retried_ms; /* when it last looked again at the drains that are held; starts at 0 */
};

/* Decides for each alert that is due, and writes that as its `action`. False if the scheduler does
 * not answer. Check the `sql` afterwards. */
bool alerts_drain(struct drainer *drainer, struct sql *sql, struct instant now, struct error *err);

#endif
