/* An agent that a drill watches, through `picket-agent status`. */
#ifndef TRAINER_DRILL_AGENT_POLLER_H
#define TRAINER_DRILL_AGENT_POLLER_H

#include <jansson.h>

#include "common/files.h"

struct agent_poller {
    const char *program;
    const char *state; /* its folder, or null for the usual one */

    json_t *status; /* as of the last look */
    int64_t interval_ms, ticks;
    unsigned job; /* the number that the agent knows the drill's job by; 0 while there is none */
    int64_t renew_ms; /* when to renew its drill mode; 0 while that is off */
};

/* Also renews the drill mode. */
bool poller_poll(struct agent_poller *poller, struct error *err);

/* Puts it in drill mode, in which its findings are marked as a drill's. That is a lease, so it ends
 * by itself if the drill is killed. */
bool poller_start_drill(struct agent_poller *poller, unsigned job, struct error *err);

/* Ends the drill mode. */
void poller_release(struct agent_poller *poller);

json_t *poller_findings(const struct agent_poller *poller);

bool poller_is_warm(const struct agent_poller *poller);

/* It is warm, and its detector has no warning open. With `of_notices_too` it has no notice either,
 * and scores below its threshold. */
bool poller_is_calm(const struct agent_poller *poller, bool of_notices_too);

/* Fails if the node runs a job that is not in `own`, which has commas between them. */
bool poller_sees_no_job(const struct agent_poller *poller, const char *own, struct error *err);

#endif
