/* Turns the detector's alerts into findings: diagnoses and explains each, has overhead traced to
 * its process, and says when to report it. */
#ifndef AGENT_SCORING_ANOMALY_H
#define AGENT_SCORING_ANOMALY_H

#include "agent/scoring/scorer.h"
#include "agent/state/node_state.h"

/* A flagged window has so many samples up to the opening, which comes some 40 after the onset, and
 * so many after it. */
enum { ANOMALY_LEAD_SAMPLES = 60, ANOMALY_TAIL_SAMPLES = 30 };

/* Of one term, whose number is its finding's code. */
struct anomaly {
    bool open;              /* its finding is */
    bool dismissed;         /* its finding was closed, and the detector's alert is still open */
    bool unreported;        /* it has got worse since the last report */
    float departure;        /* of the sample that explains it */
    uint64_t age;           /* samples since it opened */
    picket_Finding details; /* what only the detector's findings have, such as score and metrics */
};

/* Who is behind the overhead. */
struct trace {
    bool high;        /* the score is over the threshold */
    unsigned waiting; /* samples for which the answer is still worth waiting */
    enum metric metric;
    float score;      /* when it was asked */
    int64_t since_ms; /* when the overhead began */
    struct culprit culprit;
};

/* Starts zeroed, but for `state`. */
struct anomalies {
    struct node_state *state;
    struct anomaly terms[MRT_TERMS];
    struct trace trace;
};

/* Follows the verdict that `scorer` has just given. */
void anomalies_follow(struct anomalies *anomalies, struct instant now, struct scorer *scorer,
                      const struct mrt_verdict *verdict);

/* The alerts that are open go on under a new model's detector. */
void anomalies_hand_over(const struct anomalies *anomalies, struct scorer *fresh);

/* After a drill, whose findings have been closed. If a cause lasts, it opens again as a real one.
 */
void anomalies_forget_closed(struct anomalies *anomalies, struct scorer *scorer);

/* How many of the newest samples go with a report of it now; 0 once the trainer has them all. */
static inline size_t anomaly_window_samples(const struct anomaly *anomaly)
{
    return anomaly->age <= ANOMALY_TAIL_SAMPLES ? ANOMALY_LEAD_SAMPLES + (size_t)anomaly->age : 0;
}

#endif
