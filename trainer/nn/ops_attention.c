/* Each head of each sequence is a few small matrix products, with the band applied in between. */
#include <string.h>
#include <tgmath.h>

#include "model_rt/nn/net.h"
#include "trainer/nn/blas.h"
#include "trainer/nn/ops.h"

struct saved {
    struct attention shape;
    real *weights; /* [sequences][heads][length][length] */
    real *scratch; /* [length][length] */
};

/* Where one head of one sequence lies. */
struct head {
    size_t size, width, stride;
    size_t query, key, value, out; /* offsets */
    real temper;
    real *weights;
};

static struct head locate(const struct saved *saved, const struct tensor *qkv, size_t index)
{
    const struct attention *shape = &saved->shape;
    const size_t width = qkv->cols / 3, size = width / shape->heads;
    const size_t row = index / shape->heads * shape->length, col = index % shape->heads * size;
    const size_t query = row * qkv->cols + col;
    return (struct head){
        .size = size,
        .width = width,
        .stride = qkv->cols,
        .query = query,
        .key = query + width,
        .value = query + 2 * width,
        .out = row * width + col,
        .temper = 1 / sqrt((real)size),
        .weights = saved->weights + index * shape->length * shape->length,
    };
}

static size_t first_seen(const struct attention *shape, size_t row)
{
    return row >= shape->window ? row + 1 - shape->window : 0;
}

static void clear_outside_band(const struct attention *shape, real *scores, size_t row)
{
    memset(scores, 0, first_seen(shape, row) * sizeof(real));
    memset(scores + row + 1, 0, (shape->length - row - 1) * sizeof(real));
}

static void backward(const struct step *step)
{
    const struct saved *saved = step->saved;
    const struct attention *shape = &saved->shape;
    const struct tensor *qkv = step->a;
    const size_t n = shape->length;
    for (size_t index = 0; index < qkv->rows / n * shape->heads; index++) {
        const struct head h = locate(saved, qkv, index);
        const struct operand out_grad = {step->out->grad + h.out, h.width, false};
        gemm(n, h.size, n, 1, (struct operand){h.weights, n, true}, out_grad, 1,
             qkv->grad + h.value, h.stride);
        gemm(n, n, h.size, 1, out_grad, (struct operand){qkv->value + h.value, h.stride, true}, 0,
             saved->scratch, n);
        for (size_t row = 0; row < n; row++) {
            const size_t first = first_seen(shape, row), at = row * n + first;
            softmax_row_backward(h.weights + at, saved->scratch + at, row + 1 - first);
            clear_outside_band(shape, saved->scratch + row * n, row);
        }
        gemm(n, h.size, n, h.temper, (struct operand){saved->scratch, n, false},
             (struct operand){qkv->value + h.key, h.stride, false}, 1, qkv->grad + h.query,
             h.stride);
        gemm(n, h.size, n, h.temper, (struct operand){saved->scratch, n, true},
             (struct operand){qkv->value + h.query, h.stride, false}, 1, qkv->grad + h.key,
             h.stride);
    }
}

struct tensor *op_attention(struct tape *tape, const struct tensor *qkv, struct attention shape)
{
    const size_t n = shape.length, count = qkv->rows / n * shape.heads;
    struct saved *saved = tape_alloc(tape, 1, sizeof *saved);
    saved->shape = shape;
    saved->weights = tape_alloc(tape, count * n * n, sizeof(real));
    saved->scratch = tape_alloc(tape, n * n, sizeof(real));
    struct tensor *y = tape_record(tape, (struct step){backward, .a = qkv, .saved = saved},
                                   qkv->rows, qkv->cols / 3);

    for (size_t index = 0; index < count; index++) {
        const struct head h = locate(saved, qkv, index);
        const real slope = mrt_alibi_slope(index % shape.heads);
        gemm(n, n, h.size, h.temper, (struct operand){qkv->value + h.query, h.stride, false},
             (struct operand){qkv->value + h.key, h.stride, true}, 0, h.weights, n);
        for (size_t row = 0; row < n; row++) {
            real *scores = h.weights + row * n;
            const int first = (int)first_seen(&shape, row), last = (int)row;
            for (int col = first; col <= last; col++)
                scores[col] -= slope * (real)(last - col);
            softmax_row(scores + first, (size_t)(last + 1 - first));
            clear_outside_band(&shape, scores, row);
        }
        gemm(n, h.size, n, 1, (struct operand){h.weights, n, false},
             (struct operand){qkv->value + h.value, h.stride, false}, 0, y->value + h.out, h.width);
    }
    return y;
}
