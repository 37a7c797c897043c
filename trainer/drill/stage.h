/* A fake node with an agent of its own, and a trainer of its own if asked. Neither reads this
 * machine's configuration, so nothing staged can reach the site's trainer. */
#ifndef TRAINER_DRILL_STAGE_H
#define TRAINER_DRILL_STAGE_H

#include "trainer/drill/fake_node.h"
#include "trainer/drill/witness.h"

enum { STAGE_INTERVAL_MS = 50 };

struct stage {
    struct fake_node node;
    struct witness witness;
    struct path state, trainer_dir, log;
    pid_t agent, trainer;
    json_t *findings; /* the agent's, and then the trainer's alerts */
    bool heard;       /* by the trainer, if there is one */
};

/* `stage` starts zeroed. Close it after a failure too. */
bool stage_open(struct stage *stage, const char *dir, const char *agent, bool with_trainer,
                struct fault *why);

/* Writes the node's next moment, and looks at what has been found. */
bool stage_step(struct stage *stage, struct fault *why);

void stage_close(struct stage *stage);

#endif
