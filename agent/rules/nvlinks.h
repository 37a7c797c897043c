/* The rules for NVLinks and their fabric. A link has two ends, and one Fabric Manager serves all
 * GPUs, so these look at the node's GPUs together. */
#ifndef AGENT_RULES_NVLINKS_H
#define AGENT_RULES_NVLINKS_H

#include "agent/rules/gpu_reading.h"
#include "agent/rules/rules.h"

struct linked_gpus {
    struct gpu *const *all; /* that the driver lists, each with its newest reading */
    size_t count;
    bool some_missing;
    bool switched; /* the PCI bus has an NVSwitch */
};

/* Returns whether it waits for links that are still training, or for Fabric Manager. */
bool nvlinks_judge(struct rule_context ctx, struct linked_gpus gpus);

#endif
