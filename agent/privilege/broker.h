/* The few things that the agent may no longer do by itself. A process that keeps its privileges
 * does them on request; until that is started, as in `sample`, the caller does. */
#ifndef AGENT_PRIVILEGE_BROKER_H
#define AGENT_PRIVILEGE_BROKER_H

#include "agent/privilege/privileged_ops.h"
#include "common/error.h"

/* Before there are threads. The broker works from a copy of the settings as they are now. It is
 * lost once it has ended, or has taken three times the patience over one request. */
bool broker_start(const struct privileged_settings *settings, int64_t patience_ms,
                  struct error *err);
void broker_stop(void);

/* Returns the operation's result, or -1 with errno set: EPIPE if the broker is lost. */
int broker_try(const struct privileged_settings *settings, struct request request);

/* The same for a source, which would blame its device for that failure. So if the broker is lost,
 * this never returns to a worker. The agent is then about to end. */
int broker_ask(const struct privileged_settings *settings, struct request request);

/* Whether no request has found it lost. */
bool broker_check(struct error *err);

/* For poll, which tells of a hang-up once the broker is lost. */
int broker_line(void);

/* Opens a file below the root for reading, through the broker if it must. */
int broker_open(const struct privileged_settings *settings, const char *path, int flags);

#endif
