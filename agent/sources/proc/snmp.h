/* /proc/net/snmp and /proc/net/netstat, where each protocol has a line of names and one of values.
 */
#ifndef AGENT_SOURCES_PROC_SNMP_H
#define AGENT_SOURCES_PROC_SNMP_H

#include "agent/sources/core/source.h"

/* Sets the fields whose keys the protocol has. False if it is absent or malformed. */
bool snmp_parse(struct readings *readings, char *text, const char *protocol);

#endif
