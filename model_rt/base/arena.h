/* Slices the caller's memory. With a null base it only counts, so one function both sizes and
 * lays out a structure. */
#ifndef MODEL_RT_BASE_ARENA_H
#define MODEL_RT_BASE_ARENA_H

#include <stddef.h>
#include <stdint.h>

struct mrt_arena {
    uint8_t *base;
    size_t used;
};

static inline size_t mrt_round_up(size_t n, size_t step)
{
    return (n + step - 1) / step * step;
}

static inline void *mrt_take(struct mrt_arena *arena, size_t count, size_t size)
{
    void *slice = arena->base ? arena->base + arena->used : NULL;
    arena->used += mrt_round_up(count * size, 16);
    return slice;
}

static inline float *mrt_take_floats(struct mrt_arena *arena, size_t count)
{
    return mrt_take(arena, count, sizeof(float));
}

#endif
