/* The newest frames, from which flagged windows and training windows are cut. */
#ifndef AGENT_UPLINK_RECENT_SAMPLES_H
#define AGENT_UPLINK_RECENT_SAMPLES_H

#include "proto/catalogue.h"
#include "proto/picket.pb.h"

enum { HISTORY_SAMPLES = 100 };

struct history {
    uint64_t count; /* frames ever added */
    int64_t times[HISTORY_SAMPLES];
    uint32_t jobs[HISTORY_SAMPLES];
    float frames[HISTORY_SAMPLES][METRIC_COUNT];
    int64_t window_times[HISTORY_SAMPLES];
    uint32_t window_jobs[HISTORY_SAMPLES];
    float window_values[HISTORY_SAMPLES * METRIC_COUNT];
};

void history_add(struct history *history, int64_t time_ms, uint32_t job, const float *frame);

bool history_has_job_change(const struct history *history);

/* The newest `samples` frames, or as many as there are. Valid until the next call. */
picket_Window history_window(struct history *history, size_t samples);

#endif
