/* The few things that the agent may no longer do by itself. A process that keeps its privileges
 * does them on request; until that is started, as in `sample`, the caller does. */
#ifndef AGENT_PRIVILEGE_BROKER_H
#define AGENT_PRIVILEGE_BROKER_H

#include "agent/privilege/privileged_ops.h"
#include "common/error.h"

/* Before there are threads. The broker works from a copy of the settings as they are now. */
bool broker_start(const struct privileged_settings *settings, struct error *err);
void broker_stop(void);

/* Returns the operation's result, or -1 with errno set. */
int broker_ask(const struct privileged_settings *settings, struct request request);

/* Opens a file below the root for reading, through the broker if it must. */
int broker_open(const struct privileged_settings *settings, const char *path, int flags);

#endif
