/* Tells systemd that the agent is ready, and then that it still ticks. Does nothing elsewhere. */
#ifndef AGENT_SYSTEM_WATCHDOG_H
#define AGENT_SYSTEM_WATCHDOG_H

#include <stdint.h>

void watchdog_open(void);
void watchdog_say_ready(void);

/* Never blocks. Returns the nanoseconds within which it must be called again. */
int64_t watchdog_feed(void);

#endif
