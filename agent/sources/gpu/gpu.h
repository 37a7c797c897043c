/* What the GPUs of all vendors share: their fields, and their metrics. */
#ifndef AGENT_SOURCES_GPU_GPU_H
#define AGENT_SOURCES_GPU_GPU_H

#include "agent/sources/core/probe.h"
#include "proto/gpu_columns.h"

enum gpu_vendor { GPU_NVIDIA, GPU_AMD, GPU_INTEL, GPU_VENDORS };

/* One reading of one GPU, in raw counts. */
struct gpu_row {
    uint32_t has; /* a bit for each field */
    bool lost, needs_reset;
    uint64_t values[GPU_FIELD_COUNT];
};

/* Starts zeroed, but for its names. */
struct gpu {
    char address[ADDRESS_CHARS]; /* its key */
    char label[12];              /* the driver's number for it */
    char uuid[48];
    struct gpu_row row;
    int64_t row_ms;

    /* The rules' own. */
    uint32_t has_ever;
    uint32_t mute, stale, whole, throttled; /* readings in a row */
    uint64_t energy;
    int64_t still_ms; /* since when its energy has stood; 0 if it has never moved */
    float corrected, link_errors;
};

extern const struct field gpu_fields[GPU_FIELD_COUNT];

static inline bool gpu_has(const struct gpu_row *row, enum gpu_field field)
{
    return row->has >> field & 1;
}

static inline void gpu_set(struct gpu_row *row, enum gpu_field field, uint64_t value)
{
    row->values[field] = value;
    row->has |= 1U << field;
}

/* Makes the GPU's newest row the device's reading. */
void gpu_show(const struct gpu *gpu, struct device *device);

void gpu_finish(const struct readings *readings, double seconds, float *sample);

/* If the operator has paused the GPU sources, says so in the probe's health. */
bool gpu_paused(struct probe *probe);

#define GPU_SOURCE .label = "gpu", SOURCE_FIELDS(gpu_fields), .finish = gpu_finish

#endif
