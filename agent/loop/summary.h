/* Each metric's mean, least and greatest value over a run of frames. */
#ifndef AGENT_LOOP_SUMMARY_H
#define AGENT_LOOP_SUMMARY_H

#include "proto/catalogue.h"
#include "proto/picket.pb.h"

/* Starts zeroed. */
struct summary {
    picket_Summary message;
    uint32_t job; /* as the first frame had it */
    bool job_changed;
    char jobs[128];
    uint32_t counts[METRIC_COUNT];
    float mean[METRIC_COUNT], min[METRIC_COUNT], max[METRIC_COUNT];
};

/* Returns the summary if this frame completes one, valid until the next call; otherwise null. */
const picket_Summary *summary_add(struct summary *summary, int64_t time_ms, uint32_t job,
                                  const float *sample, float score);

#endif
