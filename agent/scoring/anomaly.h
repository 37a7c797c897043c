/* Turns the detector's alert into a finding: explains it, and says when to report it. */
#ifndef AGENT_SCORING_ANOMALY_H
#define AGENT_SCORING_ANOMALY_H

#include "agent/scoring/scorer.h"
#include "agent/state/findings.h"

/* A flagged window has this many samples up to the opening, and as many after it. */
enum { ANOMALY_SIDE_SAMPLES = 30 };

/* Starts zeroed, but for `findings`. */
struct anomaly {
    struct findings *findings;
    bool open;
    uint32_t job;           /* in which it began */
    bool unreported;        /* it has got worse since the last report */
    float departure;        /* of the sample that explains it */
    float normal, abnormal; /* its first metric: as it was expected, and at its worst */
    uint32_t metric;        /* that one's place in a sample */
    uint64_t age;           /* samples since it opened */
    picket_Finding details; /* what only the detector's findings have: score, model and metrics */
};

/* Follows the verdict that `scorer` has just given. */
void anomaly_follow(struct anomaly *anomaly, struct instant now, const struct scorer *scorer,
                    const float *sample, struct mrt_verdict verdict);

/* How many of the newest samples go with a report of it now; 0 once the trainer has them all. */
static inline size_t anomaly_window_samples(const struct anomaly *anomaly)
{
    return anomaly->age <= ANOMALY_SIDE_SAMPLES ? ANOMALY_SIDE_SAMPLES + (size_t)anomaly->age : 0;
}

#endif
