/* A network's weights in one block, and the optimiser that moves them (AdamW). */
#ifndef TRAINER_NN_WEIGHTS_H
#define TRAINER_NN_WEIGHTS_H

#include "trainer/nn/ops.h"
#include "trainer/util/random.h"

/* Starts zeroed. A network takes its tensors twice: once to count them, and once after
 * weights_allocate. */
struct weights {
    size_t count;
    real *value, *grad;
    real *first, *second; /* Adam's moments */
    size_t updates;
};

struct dense {
    struct tensor weights, biases;
};

struct tensor weights_take(struct weights *weights, size_t rows, size_t cols);

/* Random weights, sized so that the output varies `gain` times as much as the input. */
struct dense weights_take_dense(struct weights *weights, size_t out, size_t in, double gain,
                                struct random *random);

void weights_allocate(struct weights *weights);
void weights_free(struct weights *weights);

/* Takes one step down the gradients, clipped to a norm of 1, and clears them. */
void weights_update(struct weights *weights, double rate);

static inline struct tensor *op_dense(struct tape *tape, const struct tensor *x,
                                      const struct dense *dense)
{
    return op_linear(tape, x, &dense->weights, &dense->biases);
}

#endif
