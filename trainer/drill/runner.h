/* Carries a plan out: for each round a calm start, the faults, what was found, and the recovery. */
#ifndef TRAINER_DRILL_RUNNER_H
#define TRAINER_DRILL_RUNNER_H

#include "trainer/drill/agent_poller.h"
#include "trainer/drill/plan.h"

/* `node` has had its first look if any fault is real. `save` may be null. Adds the scorecard's rows
 * to `rows`, and leaves nothing behind, even when it fails or a signal stops it. */
bool runner_run_plan(const struct plan *plan, struct agent_poller *node, const char *save,
                     json_t *rows, struct error *err);

#endif
