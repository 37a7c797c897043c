/* The arrays in /proc/mdstat. */
#ifndef AGENT_SOURCES_STORAGE_MDSTAT_H
#define AGENT_SOURCES_STORAGE_MDSTAT_H

#include "agent/rules/storage.h"

/* Takes the next array that has been started. Cuts the text up. */
bool mdstat_next(char **text, struct raid_reading *array);

#endif
