/* The open findings. They live in the status, so a change shows at once. Any thread may call these,
 * and none blocks. Until findings_start, as in `sample` and `record`, nothing is raised. */
#ifndef AGENT_STATE_FINDINGS_H
#define AGENT_STATE_FINDINGS_H

#include "agent/state/finding.h"

#define ANY_CODE UINT32_MAX

struct evidence {
    enum rule rule;
    const char *device; /* null for the node as a whole */
    uint32_t code;
    uint64_t observed;
    enum { AS_RULED, AS_JOBS_FAULT, AS_WARNING, AS_CRITICAL, AS_UNPLACED } weight;
    const char *remedy; /* if not the rule's */
    int64_t age_ms;     /* if it happened before the agent began */
    int64_t time_ms;    /* if not now */
    bool echo;          /* another source tells of it too, and better */
    const char *job;    /* to name if the scheduler's records show none */
};

void findings_start(int64_t interval_ms);
bool findings_started(void);

/* Opens a finding, or renews the one that is open. An event keeps its first message, which is
 * nearest the cause. */
void findings_raise(const struct evidence *evidence, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* For evidence of repair. Here and below, a null `device` is any. */
void findings_close(enum rule rule, const char *device, uint32_t code, const char *because);
size_t findings_count(enum rule rule, const char *device, uint32_t code);

static inline bool findings_are_open(enum rule rule, const char *device, uint32_t code)
{
    return findings_count(rule, device, code) != 0;
}

/* The operator's word: closes the finding, or all for 0. Returns how many. */
size_t findings_clear(uint32_t id);

/* What opens before that time on the steady clock is a drill's. `job` is the drill's own, or 0. */
void findings_drill(int64_t until_ms, uint32_t job);

/* Closes the warnings that have not been seen for a while, and those of a drill that is over.
 * No drill causes a critical finding on a real node, so one of those loses its mark instead. */
void findings_expire(void);

/* Has the anomaly reported again. */
void findings_retell(enum rule rule);

/* For the tick: the next finding that opened, got worse or closed. */
bool findings_take_pending(struct finding *finding);

/* The reboot was the reset that this GPU's findings asked for. */
void findings_close_rebooted(const char *device);

/* Takes back a finding of an earlier agent, unless this one has raised it already. */
void findings_restore(struct finding finding);

#endif
