/* The agent's state, in a mapped file under --state. The tick updates it without a system call,
 * and `picket-agent status` reads it without the agent's help, so it answers when the agent hangs.
 */
#ifndef AGENT_STATUS_H
#define AGENT_STATUS_H

#include "agent/sources/sampler.h"
#include "proto/host/files.h"
#include "proto/picket.pb.h"

#define STATUS_NODE_DIR "/run/picket"

enum { STATUS_VERSION = 1, STATUS_MAX_FINDINGS = 1 };

struct status {
    char node[sizeof((picket_Report){0}).node];
    int64_t interval_ms;
    int64_t tick_wall_ms, tick_steady_ms;
    uint64_t ticks, missed_ticks;
    float threshold;
    picket_Status summary; /* what the trainer is told too */
    char trainer[272];     /* empty if there is none */
    char trainer_problem[sizeof(struct fault){0}.cause];
    bool trainer_reached;
    struct source_health sources[SOURCE_COUNT];
    uint32_t finding_count;
    picket_Finding findings[STATUS_MAX_FINDINGS]; /* the open ones, without their windows */
};

/* /run/picket for root, and a folder of the user's own for others. */
struct path status_default_dir(void);

/* Takes the folder for this agent, or fails if another has it. */
bool status_create(const char *dir, const struct status *first, struct fault *why);

/* Every access by the agent's threads stands between these two. */
struct status *status_lock(void);
void status_unlock(void);

/* From another process. `running` tells whether the agent that wrote it is alive. */
bool status_read(const char *dir, struct status *status, bool *running, struct fault *why);

#endif
