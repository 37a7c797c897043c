/* The processes that train together under MPI. Without a launcher there is one, and MPI is never
 * started. Every rank must make the same calls in the same order. */
#ifndef TRAINER_LEARN_RANKS_H
#define TRAINER_LEARN_RANKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void ranks_start(void);
void ranks_finish(void);

size_t ranks_count(void);
size_t ranks_own(void);

/* Pieces of work are dealt out in turn. */
static inline bool ranks_is_mine(size_t piece)
{
    return piece % ranks_count() == ranks_own();
}

/* Copies the bytes from the rank that has `piece` to all the others. */
void ranks_share(void *bytes, size_t size, size_t piece);

void ranks_sum(float *values, size_t count);

/* Ends all ranks, with the reason, unless they have the same number. */
void ranks_must_agree(uint64_t number);

#endif
