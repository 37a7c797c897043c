/* All that the broker will do. It takes no request on trust. */
#ifndef AGENT_PRIVILEGE_PRIVILEGED_OPS_H
#define AGENT_PRIVILEGE_PRIVILEGED_OPS_H

#include "agent/sources/core/probe.h"

#define HELPER "picket-nvml"

enum duty {
    DUTY_OPEN,  /* `text`, below the root, for reading */
    DUTY_DRAFT, /* the next textfile, for writing */
    DUTY_LAST_TO_OPEN = DUTY_DRAFT,
    DUTY_PUBLISH, /* that draft */
    DUTY_SPAWN,   /* picket-nvml, or nvidia-smi with the fields in `text`, on `fds`; gives its ID */
    DUTY_STOP,    /* that child, with SIGTERM */
    DUTY_REAP,    /* it; gives its status, or fails with EAGAIN */
};

struct request {
    unsigned duty;
    int number;
    unsigned fd_count;
    int fds[3]; /* input, output and perhaps the lock */
    char text[768];
};

bool duty_allows(const char *path);

/* Returns -1 with errno set if it fails. */
int duty_do(const struct probe_settings *settings, const struct request *request);

#endif
