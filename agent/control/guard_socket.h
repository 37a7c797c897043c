/* Reports from libpicket-guard, through the socket STATE/guard. Any user can write to it, so a
 * report only ever warns, and names the sender that the kernel gives. */
#ifndef AGENT_CONTROL_GUARD_SOCKET_H
#define AGENT_CONTROL_GUARD_SOCKET_H

#include <stdint.h>

#define GUARD_SOCKET "guard"

/* Makes the socket in the working folder, before there are threads or a filter on calls. Returns
 * it, or -1 after a warning. */
int guard_open(void);

/* Takes a few of the reports that wait. */
void guard_listen(int fd);

/* Raises a finding, unless the text is no report or the user is over the rate. */
void guard_take(const char *text, uint32_t user, uint32_t process, int64_t now_ms);

#endif
