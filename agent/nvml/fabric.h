/* Asks the driver about a GPU's NVLinks, and about the fabric of switches that they lead to. */
#ifndef AGENT_NVML_FABRIC_H
#define AGENT_NVML_FABRIC_H

#include "agent/nvml/query.h"

void fabric_query(nvmlDevice_t device, struct cells *cells);

#endif
