/* How each GPU answers to its own power, which the node's means would hide. */
#ifndef AGENT_SOURCES_GPU_RESPONSES_H
#define AGENT_SOURCES_GPU_RESPONSES_H

#include "agent/sources/core/source.h"

/* A GPU's memo begins with this. */
struct gpu_past {
    double heating_watts; /* its power, but slow to fall, as its temperature is */
    double top_limit_watts, top_hertz;
};

void gpu_responses_fold(const struct readings *readings, double seconds, float *sample);

#endif
