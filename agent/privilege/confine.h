/* Gives up what the agent no longer needs, once its broker runs and before it has threads. */
#ifndef AGENT_PRIVILEGE_CONFINE_H
#define AGENT_PRIVILEGE_CONFINE_H

#include "common/error.h"

/* Root becomes `user`, who is given the state folder, which must be the current one. With a null
 * `user` it is picket-agent or nobody, and where that cannot be, it only warns. */
bool confine_user(const char *user, int root_fd, struct error *err);

/* Where the kernel has seccomp, any system call that the agent does not use then fails. */
void confine_calls(void);

#endif
