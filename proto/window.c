#include "proto/window.h"

#include "common/clock.h"

bool window_check(const picket_Window *window, size_t metrics, struct error *err)
{
    static const char remedy[] = "see docs/protocol.md for a window's layout";
    const size_t samples = window_samples(window);
    if (!samples || samples > WIRE_MAX_WINDOW_SAMPLES || window->times.size % sizeof(int64_t))
        return FAIL(err, remedy, "a window has %zu bytes of times; it holds 1 to %d samples",
                    window->times.size, WIRE_MAX_WINDOW_SAMPLES);
    if (window->values.size != samples * metrics * sizeof(float))
        return FAIL(err, remedy, "a window of %zu samples and %zu metrics has %zu bytes of values",
                    samples, metrics, window->values.size);
    if (window->jobs.size && window->jobs.size != samples * sizeof(uint32_t))
        return FAIL(err, remedy, "a window of %zu samples has %zu bytes of jobs", samples,
                    window->jobs.size);
    for (size_t i = 0; i < samples; i++)
        if (!clock_is_plausible(window_time(window, i)))
            return FAIL(err, remedy, "a window has a time before 1970 or after 9999");
    return true;
}

int64_t window_time(const picket_Window *window, size_t sample)
{
    int64_t time_ms;
    memcpy(&time_ms, (const char *)window->times.bytes + sample * sizeof time_ms, sizeof time_ms);
    return time_ms;
}

uint32_t window_job(const picket_Window *window, size_t sample)
{
    uint32_t job = 0;
    if (window->jobs.size)
        memcpy(&job, (const char *)window->jobs.bytes + sample * sizeof job, sizeof job);
    return job;
}

float window_value(const picket_Window *window, size_t sample, size_t metric)
{
    float value;
    const size_t at = metric * window_samples(window) + sample;
    memcpy(&value, (const char *)window->values.bytes + at * sizeof value, sizeof value);
    return value;
}
