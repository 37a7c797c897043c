/* A fake node with an agent of its own, and a trainer of its own if asked. Neither reads this
 * machine's configuration, so nothing staged can reach the site's trainer. */
#ifndef TRAINER_DRILL_SANDBOX_H
#define TRAINER_DRILL_SANDBOX_H

#include "trainer/drill/agent_poller.h"
#include "trainer/drill/fake_node.h"

enum { STAGE_INTERVAL_MS = 50 };

struct sandbox {
    struct fake_node node;
    struct agent_poller poller;
    struct path state, trainer_dir, log;
    pid_t agent, trainer;
    json_t *findings; /* the agent's, and then the trainer's alerts */
    bool heard;       /* by the trainer, if there is one */
};

/* `sandbox` starts zeroed. Close it after a failure too. */
bool sandbox_open(struct sandbox *sandbox, const char *dir, const char *agent, bool with_trainer,
                  struct error *err);

/* Writes the node's next moment, and looks at what has been found. */
bool sandbox_step(struct sandbox *sandbox, struct error *err);

void sandbox_close(struct sandbox *sandbox);

#endif
