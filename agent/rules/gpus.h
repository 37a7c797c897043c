/* The rules for GPUs of any vendor. */
#ifndef AGENT_RULES_GPUS_H
#define AGENT_RULES_GPUS_H

#include "agent/sources/gpu/gpu.h"

enum { GPUS_MAX = 64 }; /* of one vendor */

/* Holds a new reading against the GPU's last, and makes it the last. */
void gpu_judge(struct gpu *gpu, const struct gpu_row *row, int64_t now_ms);

/* Notes a GPU that the PCI bus has, whether or not the driver lists it. */
void gpus_expect(enum gpu_vendor vendor, const char *address);

/* Takes every GPU that a vendor's driver lists, and finds those that are missing. `wanted` is the
 * operator's count over all vendors, or 0. Returns how many the vendor is known to have had. */
size_t gpus_judge_presence(enum gpu_vendor vendor, const char *const *addresses, size_t count,
                           int64_t wanted);

/* Whether the GPU's driver reports its PCIe width, so that sysfs need not be judged too. */
bool gpu_has_own_width(const char *address);

#endif
