/* SplitMix64, so that a seed gives the same training everywhere. */
#ifndef TRAINER_UTIL_RANDOM_H
#define TRAINER_UTIL_RANDOM_H

#include <stddef.h>
#include <stdint.h>

struct random {
    uint64_t state;
};

static inline uint64_t random_bits(struct random *random)
{
    uint64_t z = random->state += 0x9E3779B97F4A7C15U;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9U;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBU;
    return z ^ (z >> 31);
}

static inline size_t random_below(struct random *random, size_t bound)
{
    return bound ? (size_t)(random_bits(random) % bound) : 0;
}

/* From -1 to 1. */
static inline double random_signed(struct random *random)
{
    return (double)(random_bits(random) >> 11) * 0x1p-52 - 1;
}

#endif
