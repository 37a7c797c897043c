/* The rules that all links share: Ethernet, InfiniBand, Slingshot, PCIe and NVLink. */
#ifndef AGENT_RULES_LINKS_H
#define AGENT_RULES_LINKS_H

#include "agent/state/watermarks.h"

enum link_measure { PCIE_LANES, GPU_LANES, FABRIC_LANES, MEGABITS, NVLINKS };

/* A link that was never up is no fault. `state` is the device's own word. */
void link_judge_up(const char *device, bool up, bool critical, const char *state);

/* A size of 0 is not judged. */
void link_judge_size(const char *device, enum link_measure measure, uint64_t size);

/* Each takes what has been added in `seconds`, and a level for trend_fills. */
void link_judge_drops(const char *device, float *level, uint64_t drops, double seconds);
void link_judge_errors(const char *device, float *level, uint64_t errors, double seconds,
                       const char *kind);

#endif
