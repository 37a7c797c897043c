/* What a metric is: its role decides what it is judged against, and its subject what a deviation
 * is called. docs/detection.md has the table. */
#ifndef MODEL_RT_FORMAT_MEANING_H
#define MODEL_RT_FORMAT_MEANING_H

#include <stdbool.h>
#include <stdint.h>

/* Model files hold the numbers of both of these, so they are only added to. */
enum mrt_role {
    MRT_UNKNOWN,
    MRT_DEMAND,   /* what jobs ask of the node */
    MRT_AMBIENT,  /* what the room gives */
    MRT_RESPONSE, /* how the machine answers */
    MRT_OVERHEAD, /* what is used outside every job */
    MRT_IGNORE,   /* no amount at all: a time, a code, a mask */
    MRT_ROLES,
};

enum mrt_subject {
    MRT_OTHER,
    MRT_CPU,
    MRT_MEMORY,
    MRT_IO,
    MRT_NETWORK,
    MRT_GPU,
    MRT_POWER,
    MRT_TEMPERATURE,
    MRT_FAN,
    MRT_CLOCK,
    MRT_LATENCY,
    MRT_LOSS,
    MRT_ERRORS,
    MRT_THROTTLES,
    MRT_SUBJECTS,
};

struct mrt_meaning {
    uint8_t role : 3;
    uint8_t subject : 4;
    uint8_t steady : 1; /* a healthy node gives it in every sample, so its absence is a sign */
};

_Static_assert(sizeof(struct mrt_meaning) == 1, "a model file has a byte for each");

const char *mrt_role_name(enum mrt_role role);

/* From the words of a name as IPMI, Redfish, DCGM, Ganglia, LDMS, sar, collectl or
 * node_exporter has it. */
struct mrt_meaning mrt_guess_meaning(const char *name);

/* Whether the job patterns cover it. */
static inline bool mrt_is_in_patterns(struct mrt_meaning meaning)
{
    return meaning.role == MRT_DEMAND || meaning.role == MRT_UNKNOWN;
}

/* A temperature means nothing without the load behind it. An error is one at any load. */
static inline bool mrt_needs_prediction(struct mrt_meaning meaning)
{
    return meaning.role == MRT_RESPONSE && meaning.subject != MRT_LOSS &&
           meaning.subject != MRT_ERRORS && meaning.subject != MRT_THROTTLES;
}

/* In a model that does not predict it, such a response is only known to move with the job. */
static inline struct mrt_meaning mrt_without_prediction(struct mrt_meaning meaning)
{
    if (mrt_needs_prediction(meaning))
        meaning.role = MRT_DEMAND;
    return meaning;
}

#endif
