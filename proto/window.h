/* Reads the samples in a picket_Window. */
#ifndef PROTO_WINDOW_H
#define PROTO_WINDOW_H

#include "proto/wire.h"

static inline size_t window_samples(const picket_Window *window)
{
    return window->times.size / sizeof(int64_t);
}

/* Checks the sizes and the times. The readers below need a window that passed. */
bool window_check(const picket_Window *window, size_t metrics, struct error *err);

int64_t window_time(const picket_Window *window, size_t sample);
uint32_t window_job(const picket_Window *window, size_t sample);
float window_value(const picket_Window *window, size_t sample, size_t metric);

#endif
