/* Whether the Lustre client is connected to each of its targets. */
#ifndef AGENT_SOURCES_STORAGE_LUSTRE_IMPORTS_H
#define AGENT_SOURCES_STORAGE_LUSTRE_IMPORTS_H

#include "agent/sources/core/probe.h"

/* Reads them, and applies the rule. For one thread. */
void lustre_imports_read(struct probe *probe);

#endif
