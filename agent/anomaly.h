/* Turns the detector's alert into a finding: describes it, logs it, and says when to report it. */
#ifndef AGENT_ANOMALY_H
#define AGENT_ANOMALY_H

#include "agent/scorer.h"
#include "proto/picket.pb.h"

/* A flagged window has this many samples up to the opening, and as many after it. */
enum { ANOMALY_SIDE_SAMPLES = 30 };

/* Starts zeroed. */
struct anomaly {
    bool open;
    bool unreported; /* it has got worse since the last report */
    float departure; /* of the sample that explains it */
    uint64_t age;    /* samples since it opened */
    picket_Finding finding;
};

struct anomaly_news {
    bool changed;
    bool due;              /* report the finding now */
    size_t window_samples; /* with this many of the newest samples, if not 0 */
};

/* Follows the verdict that `scorer` has just given. */
struct anomaly_news anomaly_follow(struct anomaly *anomaly, const struct scorer *scorer,
                                   struct mrt_verdict verdict);

#endif
