/* Asks the driver which processes compute on a GPU. */
#ifndef AGENT_NVML_PROCESSES_H
#define AGENT_NVML_PROCESSES_H

#include "agent/nvml/library.h"

/* Prints a line for each. `seen_us` is the time of the driver's last sample, and starts at 0. False
 * if the driver does not tell. */
bool processes_report(nvmlDevice_t device, unsigned long long *seen_us);

#endif
