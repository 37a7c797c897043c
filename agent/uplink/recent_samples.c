#include "agent/uplink/recent_samples.h"

void history_add(struct history *history, int64_t time_ms, uint32_t job, const float *frame)
{
    const size_t slot = history->count++ % HISTORY_SAMPLES;
    history->times[slot] = time_ms;
    history->jobs[slot] = job;
    memcpy(history->frames[slot], frame, sizeof history->frames[slot]);
}

bool history_has_job_change(const struct history *history)
{
    return memcmp(history->jobs, history->jobs + 1, sizeof history->jobs - sizeof(uint32_t)) != 0;
}

picket_Window history_window(struct history *history, size_t samples)
{
    samples = samples < HISTORY_SAMPLES ? samples : HISTORY_SAMPLES;
    samples = samples < history->count ? samples : (size_t)history->count;
    uint32_t any_job = 0;
    for (size_t i = 0; i < samples; i++) {
        const size_t slot = (history->count - samples + i) % HISTORY_SAMPLES;
        history->window_times[i] = history->times[slot];
        any_job |= history->window_jobs[i] = history->jobs[slot];
        for (size_t metric = 0; metric < METRIC_COUNT; metric++)
            history->window_values[metric * samples + i] = history->frames[slot][metric];
    }
    return (picket_Window){
        .times = {history->window_times, samples * sizeof(int64_t)},
        .values = {history->window_values, samples * METRIC_COUNT * sizeof(float)},
        .jobs = {history->window_jobs, any_job ? samples * sizeof(uint32_t) : 0},
    };
}
