/* Each GPU's own means since the last summary. The workers add, and the tick takes. */
#ifndef AGENT_SOURCES_GPU_MEANS_H
#define AGENT_SOURCES_GPU_MEANS_H

#include "agent/sources/gpu/gpu.h"
#include "proto/picket.pb.h"

void gpu_means_add(const struct gpu *gpu, const struct device *device);

/* Points the summary at them, until the next call, and starts again. */
void gpu_means_take(picket_Summary *summary);

#endif
