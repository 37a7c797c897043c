#ifndef AGENT_SOURCES_BOARD_HOST_POWER_H
#define AGENT_SOURCES_BOARD_HOST_POWER_H

#include <stdbool.h>

/* As of the source's last reading. */
bool host_is_off(void);

#endif
