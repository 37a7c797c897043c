/* The rules for one GPU of any vendor. */
#ifndef AGENT_RULES_GPUS_H
#define AGENT_RULES_GPUS_H

#include "agent/rules/gpu_reading.h"
#include "agent/rules/rules.h"

/* Holds a new reading against the GPU's last, and makes it the last. */
void gpu_judge(struct rule_context ctx, struct gpu *gpu, const struct gpu_row *row);

/* Whether it tells nothing, since the agent may not ask. */
bool gpu_is_denied(const struct gpu_row *row);

/* Whether the GPU's driver reports its PCIe width, so that sysfs need not be judged too. */
bool gpu_has_own_width(struct rule_context ctx, const char *address);

#endif
