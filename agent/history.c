#include "agent/history.h"

void history_add(struct history *history, int64_t time_ms, const float *frame)
{
    const size_t slot = history->count++ % HISTORY_SAMPLES;
    history->times[slot] = time_ms;
    memcpy(history->frames[slot], frame, sizeof history->frames[slot]);
}

picket_Window history_window(struct history *history, size_t samples)
{
    samples = samples < HISTORY_SAMPLES ? samples : HISTORY_SAMPLES;
    samples = samples < history->count ? samples : (size_t)history->count;
    for (size_t i = 0; i < samples; i++) {
        const size_t slot = (history->count - samples + i) % HISTORY_SAMPLES;
        history->window_times[i] = history->times[slot];
        for (size_t metric = 0; metric < METRIC_COUNT; metric++)
            history->window_values[metric * samples + i] = history->frames[slot][metric];
    }
    return (picket_Window){
        .times = {history->window_times, samples * sizeof(int64_t)},
        .values = {history->window_values, samples * METRIC_COUNT * sizeof(float)},
    };
}
