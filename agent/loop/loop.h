/* The agent's loop: sample, score, keep the status, and hand reports to the uplink. */
#ifndef AGENT_LOOP_LOOP_H
#define AGENT_LOOP_LOOP_H

#include "agent/loop/summary.h"
#include "agent/loop/ticker.h"
#include "agent/outputs/events.h"
#include "agent/scoring/anomaly.h"
#include "agent/sources/core/sampler.h"
#include "agent/uplink/recent_samples.h"

struct loop {
    /* Set by the caller; the rest starts zeroed. */
    struct sampler sampler;
    struct scorer *scorer;
    struct ticker ticker;
    const char *node;
    bool has_trainer;
    int record_fd, scores_fd; /* -1 for none */
    struct events events;

    picket_State state;
    int64_t baseline_age;
    unsigned resting; /* samples until the detector judges again */
    bool drill;
    uint32_t drill_job;
    unsigned drilled; /* samples until the history holds none of a drill */
    struct recent_samples recent;
    struct summary summary;
    struct anomaly anomaly;
};

/* Returns when the process is asked to stop, or after `count` samples if that is not 0. */
void loop_run(struct loop *loop, uint64_t count);

#endif
