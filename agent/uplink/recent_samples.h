/* The newest frames, from which flagged windows and training windows are cut. */
#ifndef AGENT_UPLINK_RECENT_SAMPLES_H
#define AGENT_UPLINK_RECENT_SAMPLES_H

#include "proto/catalogue.h"
#include "proto/picket.pb.h"

enum { RECENT_SAMPLES = 100 };

struct recent_samples {
    uint64_t count; /* frames ever added */
    int64_t times[RECENT_SAMPLES];
    uint32_t jobs[RECENT_SAMPLES];
    float samples[RECENT_SAMPLES][METRIC_COUNT];
    int64_t window_times[RECENT_SAMPLES];
    uint32_t window_jobs[RECENT_SAMPLES];
    float window_values[RECENT_SAMPLES * METRIC_COUNT];
};

void recent_samples_add(struct recent_samples *recent, int64_t time_ms, uint32_t job,
                        const float *sample);

bool recent_samples_have_job_change(const struct recent_samples *recent);

/* The newest `samples` frames, or as many as there are. Valid until the next call. */
picket_Window recent_samples_window(struct recent_samples *recent, size_t samples);

#endif
