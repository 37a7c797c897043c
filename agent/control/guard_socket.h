/* The socket STATE/guard, to which any user's libpicket-guard can send a report. */
#ifndef AGENT_CONTROL_GUARD_SOCKET_H
#define AGENT_CONTROL_GUARD_SOCKET_H

#include "agent/rules/rules.h"

/* Makes the socket in the working folder, before there are threads or a filter on calls. Returns
 * it, or -1 after a warning. */
int guard_open(void);

/* Judges a few of the reports that wait. */
void guard_listen(struct rules *rules, int fd);

#endif
