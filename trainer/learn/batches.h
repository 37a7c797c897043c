/* Draws sequences for the network to learn from, or to be judged on. */
#ifndef TRAINER_LEARN_BATCHES_H
#define TRAINER_LEARN_BATCHES_H

#include "trainer/learn/draft.h"

enum { SEQUENCE_LENGTH = 64 }; /* long enough that most of its tokens see a full window */

struct pool {
    const struct draft *draft;
    struct span *spans;
    double *reach; /* the running total of the spans' weighted lengths */
    size_t count, samples;
};

/* One pattern's samples (for pattern 0, all), either held back or not. */
struct pool pool_make(const struct draft *draft, size_t pattern, bool held);
void pool_free(struct pool *pool);

/* Fills SEQUENCE_LENGTH rows. A sequence ends at a gap; its remaining rows have no target. */
void pool_draw(const struct pool *pool, struct random *random, real *inputs, real *targets);

#endif
