#include "trainer/nn/weights.h"

#include <stdlib.h>
#include <tgmath.h>

#include "trainer/nn/blas.h"
#include "trainer/util/alloc.h"

#define FIRST_DECAY 0.9
#define SECOND_DECAY 0.99
#define WEIGHT_DECAY 0.01

struct tensor weights_take(struct weights *weights, size_t rows, size_t cols)
{
    struct tensor tensor = {rows, cols, NULL, NULL};
    if (weights->value) {
        tensor.value = weights->value + weights->count;
        tensor.grad = weights->grad + weights->count;
    }
    weights->count += rows * cols;
    return tensor;
}

struct dense weights_take_dense(struct weights *weights, size_t out, size_t in, double gain,
                                struct random *random)
{
    struct dense dense;
    dense.weights = weights_take(weights, out, in);
    dense.biases = weights_take(weights, 1, out);
    for (size_t i = 0; weights->value && i < out * in; i++)
        dense.weights.value[i] = (real)(random_signed(random) * gain * sqrt(3.0 / (double)in));
    return dense;
}

void weights_allocate(struct weights *weights)
{
    NEW(weights->value, 4 * weights->count);
    weights->grad = weights->value + weights->count;
    weights->first = weights->grad + weights->count;
    weights->second = weights->first + weights->count;
    weights->count = 0;
}

void weights_free(struct weights *weights)
{
    free(weights->value);
    *weights = (struct weights){0};
}

void weights_update(struct weights *weights, double rate)
{
    const real norm = sqrt(dot(weights->grad, weights->grad, weights->count));
    const real clip = norm > 1 ? 1 / norm : 1;
    const double updates = (double)++weights->updates;
    const real step =
        (real)(rate * sqrt(1 - pow(SECOND_DECAY, updates)) / (1 - pow(FIRST_DECAY, updates)));
    const real keep = (real)(1 - rate * WEIGHT_DECAY);
    real *restrict value = weights->value, *restrict grad = weights->grad;
    real *restrict first = weights->first, *restrict second = weights->second;
    for (size_t i = 0, count = weights->count; i < count; i++) {
        /* The tiny term keeps an idle weight's moments out of the subnormals, which are slow. */
        const real g = grad[i] * clip + (real)1e-15;
        first[i] += (real)(1 - FIRST_DECAY) * (g - first[i]);
        second[i] += (real)(1 - SECOND_DECAY) * (g * g - second[i]);
        value[i] = keep * value[i] - step * first[i] / (sqrt(second[i]) + (real)1e-8);
        grad[i] = 0;
    }
}
