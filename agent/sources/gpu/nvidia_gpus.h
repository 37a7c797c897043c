/* The NVIDIA GPUs, as the lines of picket-nvml or nvidia-smi tell of them. */
#ifndef AGENT_SOURCES_GPU_NVIDIA_GPUS_H
#define AGENT_SOURCES_GPU_NVIDIA_GPUS_H

#include "agent/rules/gpu_presence.h"
#include "agent/sources/gpu/bus.h"
#include "agent/sources/gpu/table.h"

/* Starts zeroed. It outlasts the process that tells of them, so a reset in between is noticed. */
struct nvidia_gpus {
    struct nvidia_gpu {
        struct gpu gpu;
        bool in_round, shown;
    } * all[GPUS_MAX];
    size_t count;
    size_t listed, known; /* by the last round */
    struct gpu_bus bus;
    int64_t searched_ms; /* 0 before the first time */
};

/* Whether the round has had this GPU already, so that the row begins the next. */
bool nvidia_gpus_repeat(struct nvidia_gpus *gpus, const struct table_row *row);

void nvidia_gpus_take(struct nvidia_gpus *gpus, struct rule_context ctx,
                      const struct table_row *row);

/* Ends a round, in which the driver may have listed none. */
void nvidia_gpus_end_round(struct nvidia_gpus *gpus, struct probe *probe);

/* Their newest readings, or none of them once those are stale. */
void nvidia_gpus_show(const struct nvidia_gpus *gpus, struct probe *probe);
void nvidia_gpus_hide(struct nvidia_gpus *gpus);

#endif
