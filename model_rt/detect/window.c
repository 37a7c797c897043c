#include "model_rt/detect/window.h"

struct mrt_window mrt_window_lay_out(uint32_t size, struct mrt_arena *arena)
{
    float *ring = mrt_take_floats(arena, size);
    return (struct mrt_window){.size = size, .ring = ring, .sorted = mrt_take_floats(arena, size)};
}

void mrt_window_add(struct mrt_window *window, float value)
{
    float *sorted = window->sorted;
    uint32_t gap =
        0; /* in `sorted`: it opens where the oldest was, and moves to the new one's place */
    if (mrt_window_is_full(window)) {
        while (sorted[gap] != window->ring[window->next])
            gap++;
    } else {
        gap = window->count++;
    }
    for (; gap + 1 < window->count && sorted[gap + 1] < value; gap++)
        sorted[gap] = sorted[gap + 1];
    for (; gap && sorted[gap - 1] > value; gap--)
        sorted[gap] = sorted[gap - 1];
    sorted[gap] = window->ring[window->next] = value;
    window->next = window->next + 1 == window->size ? 0 : window->next + 1;
}
