/* What a metric says about a job's pace, as far as its name tells. */
#ifndef TRAINER_TELEMETRY_ROLES_H
#define TRAINER_TELEMETRY_ROLES_H

#include <stdbool.h>

enum role {
    ROLE_NONE, /* nothing: memory in use, say, or a count that only grows */
    ROLE_PACE, /* something; so does any metric that Picket does not know */
    ROLE_CPU_LOAD,
    ROLE_GPU_LOAD,
    ROLE_GPU_POWER,
    ROLE_POWER_LIMIT,
    ROLE_FABRIC,
    ROLE_NETWORK,
    ROLE_COUNT,
};

struct meaning {
    enum role role;
    float floor; /* half of it is the least difference that matters; 0 if the unit is not known */
};

struct meaning meaning_of(const char *metric, bool of_a_gpu);

bool counts_errors(const char *metric);

#endif
