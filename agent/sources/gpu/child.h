/* The one process that holds the NVIDIA driver for the agent. Nothing here waits for it, unless it
 * says so. It is never sent SIGKILL, which can leave a GPU frozen. */
#ifndef AGENT_SOURCES_GPU_CHILD_H
#define AGENT_SOURCES_GPU_CHILD_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "agent/privilege/broker.h"
#include "agent/system/state_dir.h"

enum { CHILD_LINE_BYTES = 16 << 10 };

/* Starts zeroed. */
struct child {
    const struct privileged_settings *settings;
    pid_t pid; /* 0 once it is reaped */
    int to, from;
    bool silent;        /* its output has ended */
    int64_t stopped_ms; /* when it was asked to stop; 0 if it was not */
    bool signalled;
    int status; /* as waitpid gave it */
    size_t at, used;
    char *text;
};

/* Returns the lock's descriptor; or -1, with errno EWOULDBLOCK if an earlier child still has it. */
int child_lock(const char *state_dir);

/* `request` is an OP_SPAWN. The child inherits `lock_fd`, unless that is -1. Returns an errno, or
 * 0. */
int child_start(struct child *child, const struct privileged_settings *settings,
                struct request request, int lock_fd);

void child_send(struct child *child);

/* Waits up to `ms` for output. */
void child_await(const struct child *child, int ms);

/* The next whole line that has arrived, or null. */
char *child_line(struct child *child);

/* Ends its input, which picket-nvml takes for the sign to shut NVML down. Called again after
 * `grace_ms`, it sends SIGTERM. */
void child_stop(struct child *child, int64_t grace_ms);

/* Returns whether the child is gone. */
bool child_reap(struct child *child);

#endif
