/* The agent's state, in a mapped file under --state. The tick updates it without a system call,
 * and `picket-agent status` reads it without the agent's help, so it answers when the agent hangs.
 */
#ifndef AGENT_STATUS_STATUS_H
#define AGENT_STATUS_STATUS_H

#include "agent/sources/core/source.h"
#include "agent/state/finding.h"
#include "common/files.h"
#include "proto/picket.pb.h"

#define STATUS_NODE_DIR "/run/picket"

enum { STATUS_VERSION = 2 };

struct status {
    char node[sizeof((picket_Report){0}).node];
    int64_t interval_ms;
    int64_t tick_wall_ms, tick_steady_ms;
    uint64_t ticks, missed_ticks;
    float threshold;
    bool watching;         /* the detector has warmed up */
    bool blind;            /* nothing could be read or scored */
    picket_Status summary; /* what the trainer is told too, but for its state: see status_state */
    char trainer[272];     /* empty if there is none */
    char trainer_problem[sizeof(struct error){0}.cause];
    bool trainer_reached;
    struct source_health sources[SOURCE_COUNT];
    char jobs[FINDING_JOBS_CHARS];
    int64_t drill_until_ms; /* on the steady clock */
    uint32_t drill_job;
    uint32_t order_ticket, order_result; /* of the last order that was obeyed */
    uint32_t last_finding;               /* the highest ID so far */
    uint32_t finding_count, findings_left_out;
    picket_Finding anomaly; /* the details of the detector's finding */
    struct finding findings[FINDINGS_MAX];
};

/* A job's fault leaves the node ok. A node that cannot be read is not known to be well. */
picket_State status_state(const struct status *status);

/* Whether the agent has ended, or missed ten ticks and at least 15 seconds. */
bool status_is_silent(const struct status *status, bool running);

/* /run/picket for root, and a folder of the user's own for others. */
struct path status_default_dir(void);

/* `dir` if it is not null. Otherwise the default; but a user who has no agent means the node's. */
struct path status_find_dir(const char *dir);

/* Takes the folder for this process, or fails if an agent has it. */
bool status_take_dir(const char *dir, struct error *err);

/* Moves the status into its file, before there are threads. Until then it is private. */
bool status_publish(const char *dir, struct error *err);

/* Every access by the agent's threads stands between these two. */
struct status *status_lock(void);
void status_unlock(void);

/* From another process. `running` tells whether the agent that wrote it is alive. */
bool status_read(const char *dir, struct status *status, bool *running, struct error *err);

#endif
