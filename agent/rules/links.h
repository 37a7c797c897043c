/* The rules that all links share: Ethernet, InfiniBand, Slingshot, PCIe and NVLink. */
#ifndef AGENT_RULES_LINKS_H
#define AGENT_RULES_LINKS_H

#include "agent/rules/rules.h"

enum link_measure { PCIE_LANES, GPU_LANES, FABRIC_LANES, MEGABITS, NVLINKS };

/* A link that was never up is no fault. `state` is the device's own word. */
void link_judge_up(struct rule_context ctx, const char *device, bool up, bool critical,
                   const char *state);

/* An administrator has set it down, so it counts as never having been up. */
void link_turned_off(struct rule_context ctx, const char *device);

/* The same, with a warning until the driver is back. */
void link_driver_unloaded(struct rule_context ctx, const char *device);

/* The link has another name now, so nothing is open or waited for under this one. */
void link_forget_findings(struct rule_context ctx, const char *device);

/* A size of 0 is not judged. */
void link_judge_size(struct rule_context ctx, const char *device, enum link_measure measure,
                     uint64_t size);

/* Each takes what has been added in `seconds`, and a level for trend_fills. */
void link_judge_drops(struct rule_context ctx, const char *device, float *level, uint64_t drops,
                      double seconds);
void link_judge_errors(struct rule_context ctx, const char *device, float *level, uint64_t errors,
                       double seconds, const char *kind);

/* `counter` names an error counter that has stuck at its greatest value; null if none has. */
void link_judge_saturation(struct rule_context ctx, const char *device, const char *counter);

/* Takes the uncorrectable errors that PCIe's AER has counted since the reading before. */
void link_judge_aer(struct rule_context ctx, const char *device, uint64_t nonfatal, uint64_t fatal);

#endif
