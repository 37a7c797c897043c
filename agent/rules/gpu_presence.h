/* The rules for GPUs that are missing, and for a driver that does not answer. */
#ifndef AGENT_RULES_GPU_PRESENCE_H
#define AGENT_RULES_GPU_PRESENCE_H

#include "agent/rules/rules.h"

enum { GPUS_MAX = 64 }; /* of one vendor */

/* Notes a GPU that the PCI bus has, whether or not the driver lists it. */
void gpus_expect(struct rule_context ctx, enum gpu_vendor vendor, const char *address);

/* Takes every GPU that a vendor's driver lists, and finds those that are missing. Returns how many
 * the vendor is known to have had. */
size_t gpus_judge_presence(struct rule_context ctx, enum gpu_vendor vendor,
                           const char *const *addresses, size_t count);

/* NVIDIA's driver. `address` is that of the GPU that it was asked about, or empty. */
void gpu_driver_hangs(struct rule_context ctx, const char *address, const char *reason);
void gpu_driver_fails(struct rule_context ctx, const char *reason);
void gpu_driver_answers(struct rule_context ctx);

#endif
