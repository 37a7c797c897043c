/* What the GPUs of all vendors share: their fields, and their metrics. */
#ifndef AGENT_SOURCES_GPU_GPU_H
#define AGENT_SOURCES_GPU_GPU_H

#include "agent/rules/gpu_reading.h"
#include "agent/sources/core/probe.h"
#include "agent/sources/gpu/responses.h"

extern const struct field gpu_fields[GPU_FIELD_COUNT];

/* Makes the GPU's newest row the device's reading. */
void gpu_show(const struct gpu *gpu, struct device *device);

void gpu_finish(const struct readings *readings, double seconds, float *sample);

/* If the operator has paused the GPU sources, says so in the probe's health. */
bool gpu_paused(struct probe *probe);

#define GPU_SOURCE .label = "gpu", SOURCE_FIELDS(gpu_fields)

#endif
