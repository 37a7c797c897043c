/* A metric's newest readings, kept in order of size too, for their median and their least. */
#ifndef MODEL_RT_DETECT_WINDOW_H
#define MODEL_RT_DETECT_WINDOW_H

#include <stdbool.h>

#include "model_rt/base/arena.h"

struct mrt_window {
    uint32_t size, count, next;
    float *ring, *sorted;
};

struct mrt_window mrt_window_lay_out(uint32_t size, struct mrt_arena *arena);

/* `value` is finite. In a full window it takes the place of the oldest. */
void mrt_window_add(struct mrt_window *window, float value);

static inline bool mrt_window_is_full(const struct mrt_window *window)
{
    return window->count == window->size;
}

/* These need a reading. */
static inline float mrt_window_median(const struct mrt_window *window)
{
    return window->sorted[window->count / 2];
}

static inline float mrt_window_least(const struct mrt_window *window)
{
    return window->sorted[0];
}

#endif
