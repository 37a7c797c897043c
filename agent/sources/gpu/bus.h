/* What the PCI bus tells of GPUs, without asking their drivers or waking them. */
#ifndef AGENT_SOURCES_GPU_BUS_H
#define AGENT_SOURCES_GPU_BUS_H

#include "agent/sources/core/probe.h"

struct gpu_bus {
    size_t driven; /* GPUs that their vendor's driver has */
    bool has_nvswitch;
};

/* Has the rules forget the vendor's GPUs that are passed through to a guest, and if `expect`, look
 * out for those that its driver should list. */
struct gpu_bus gpu_bus_search(struct probe *probe, enum gpu_vendor vendor, bool expect);

/* The key `gpus` counts those of a source that is skipped, too. */
void gpu_bus_count_skipped(struct probe *probe);

#endif
