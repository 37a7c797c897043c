/* A replay's alerts, each with what explains it. */
#ifndef TRAINER_REPLAY_INCIDENTS_H
#define TRAINER_REPLAY_INCIDENTS_H

#include "common/text.h"
#include "model_rt/detect/detector.h"
#include "proto/diagnosis.h"

struct incident {
    const char *node;
    int64_t start_ms, last_ms;
    bool open, notice;
    float peak; /* the highest score, in thresholds */
    float departure;
    /* At its furthest sample: */
    struct mrt_explanation why;
    const struct diagnosis *diagnosis;
};

enum { INCIDENTS_KEPT = 200 };

/* Keeps the worst, and any warning before a notice, in fixed memory. Starts zeroed. */
struct incidents {
    struct incident kept[INCIDENTS_KEPT];
    size_t count;   /* of all */
    size_t notices; /* among them */
};

/* Follows one term of the verdict that the detector has just given. Returns whether the incident
 * ended. */
bool incident_follow(struct incident *incident, const struct mrt_detector *detector,
                     const struct mrt_verdict *whole, enum mrt_term term);

void incidents_add(struct incidents *incidents, const struct incident *incident);

/* Puts the `most` worst first, in time order, and returns how many those are. */
size_t incidents_pick(struct incidents *incidents, size_t most);

/* Its diagnosis, and then its causes. */
void incident_add_causes(struct text *out, const struct incident *incident,
                         const struct mrt_model *model);

#endif
