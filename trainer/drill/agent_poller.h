/* An agent that a drill watches, through `picket-agent status`. */
#ifndef TRAINER_DRILL_AGENT_POLLER_H
#define TRAINER_DRILL_AGENT_POLLER_H

#include <jansson.h>

#include "common/files.h"

struct witness {
    const char *program;
    const char *state; /* its folder, or null for the usual one */

    json_t *status; /* as of the last look */
    int64_t interval_ms, ticks;
    unsigned job; /* the number that the agent knows the drill's job by; 0 while there is none */
    int64_t renew_ms; /* when its mark is due again; 0 while it has none */
};

/* Also renews the mark. */
bool witness_look(struct witness *witness, struct fault *why);

/* Has it mark what it finds as a drill's. The mark runs out by itself if the drill is killed. */
bool witness_mark(struct witness *witness, unsigned job, struct fault *why);

/* Ends the mark, if there is one. */
void witness_release(struct witness *witness);

json_t *witness_findings(const struct witness *witness);

bool witness_is_warm(const struct witness *witness);

/* It is warm, has no anomaly open, and scores below its threshold. */
bool witness_is_calm(const struct witness *witness);

/* Fails if the node runs a job that is not in `own`, which has commas between them. */
bool witness_sees_no_job(const struct witness *witness, const char *own, struct fault *why);

#endif
