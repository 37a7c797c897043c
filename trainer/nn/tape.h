/* A small reverse-mode differentiator over matrices. Each operation computes its result at once
 * and notes on the tape how to pass a gradient back through it. */
#ifndef TRAINER_NN_TAPE_H
#define TRAINER_NN_TAPE_H

#include <stddef.h>

/* The gradient test builds this folder with double, where finite differences are sharp. */
#ifndef TAPE_REAL
#define TAPE_REAL float
#endif
typedef TAPE_REAL real;

/* Row after row. */
struct tensor {
    size_t rows, cols;
    real *value;
    real *grad; /* null for a constant */
};

static inline size_t tensor_size(const struct tensor *tensor)
{
    return tensor->rows * tensor->cols;
}

struct step {
    void (*backward)(const struct step *step); /* adds to the inputs' gradients */
    struct tensor *out;
    const struct tensor *a, *b, *c;
    const void *saved;
};

/* Starts zeroed. */
struct tape {
    struct block *blocks;
    size_t block_count, current;
    struct step *steps;
    size_t step_count, step_room;
};

/* Frees every tensor at once, and keeps the memory for the next pass. */
void tape_reset(struct tape *tape);
void tape_free(struct tape *tape);

/* Uninitialised memory that lasts until the reset. */
void *tape_alloc(struct tape *tape, size_t count, size_t size);

/* For a tape that serves only as memory with one lifetime: zeroed. */
void *tape_zeros(struct tape *tape, size_t count, size_t size);

/* A constant for the caller to fill. */
struct tensor *tape_constant(struct tape *tape, size_t rows, size_t cols);

/* For operations: notes the step, and returns its result for them to fill. */
struct tensor *tape_record(struct tape *tape, struct step step, size_t rows, size_t cols);

/* Adds the gradient of the 1 x 1 `loss` to every tensor that has one. */
void tape_backward(const struct tape *tape, const struct tensor *loss);

#endif
