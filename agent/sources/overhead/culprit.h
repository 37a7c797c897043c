/* Picks the process that explains an excess of overhead. */
#ifndef AGENT_SOURCES_OVERHEAD_CULPRIT_H
#define AGENT_SOURCES_OVERHEAD_CULPRIT_H

#include "agent/sources/overhead/census.h"

/* Of an excess: what explains less is not named. */
#define FAIR_PART 0.3F

struct suspect {
    uint32_t pid; /* 0 if none explains a fair part */
    float amount; /* its use, or its service's */
};

struct suspect culprit_find(const struct census *census, enum resource resource, float excess);

#endif
