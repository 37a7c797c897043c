#include "trainer/nn/ops.h"

#include <string.h>
#include <tgmath.h>

#include "model_rt/base/maths.h"
#include "model_rt/nn/net.h"
#include "trainer/nn/blas.h"

static void linear_backward(const struct step *step)
{
    const struct tensor *x = step->a, *weights = step->b, *y = step->out;
    if (x->grad)
        gemm(x->rows, x->cols, y->cols, 1, (struct operand){y->grad, y->cols, false},
             (struct operand){weights->value, x->cols, false}, 1, x->grad, x->cols);
    gemm(y->cols, x->cols, x->rows, 1, (struct operand){y->grad, y->cols, true},
         (struct operand){x->value, x->cols, false}, 1, weights->grad, x->cols);
    for (size_t row = 0; row < y->rows; row++)
        add_scaled(step->c->grad, y->grad + row * y->cols, 1, y->cols);
}

struct tensor *op_linear(struct tape *tape, const struct tensor *x, const struct tensor *weights,
                         const struct tensor *biases)
{
    struct tensor *y =
        tape_record(tape, (struct step){linear_backward, .a = x, .b = weights, .c = biases},
                    x->rows, weights->rows);
    for (size_t row = 0; row < y->rows; row++)
        memcpy(y->value + row * y->cols, biases->value, y->cols * sizeof(real));
    gemm(y->rows, y->cols, x->cols, 1, (struct operand){x->value, x->cols, false},
         (struct operand){weights->value, x->cols, true}, 1, y->value, y->cols);
    return y;
}

static void add_backward(const struct step *step)
{
    add_scaled(step->a->grad, step->out->grad, 1, tensor_size(step->out));
    add_scaled(step->b->grad, step->out->grad, 1, tensor_size(step->out));
}

struct tensor *op_add(struct tape *tape, const struct tensor *a, const struct tensor *b)
{
    struct tensor *y =
        tape_record(tape, (struct step){add_backward, .a = a, .b = b}, a->rows, a->cols);
    for (size_t i = 0, size = tensor_size(y); i < size; i++)
        y->value[i] = a->value[i] + b->value[i];
    return y;
}

static void relu_backward(const struct step *step)
{
    const real *restrict y = step->out->value, *restrict dy = step->out->grad;
    real *restrict dx = step->a->grad;
    for (size_t i = 0, size = tensor_size(step->out); i < size; i++)
        dx[i] += (real)(y[i] > 0) * dy[i];
}

struct tensor *op_relu(struct tape *tape, const struct tensor *x)
{
    struct tensor *y = tape_record(tape, (struct step){relu_backward, .a = x}, x->rows, x->cols);
    for (size_t i = 0, size = tensor_size(y); i < size; i++)
        y->value[i] = x->value[i] > 0 ? x->value[i] : 0;
    return y;
}

static void normalise_backward(const struct step *step)
{
    const real *inverses = step->saved;
    const size_t n = step->out->cols;
    for (size_t row = 0; row < step->out->rows; row++) {
        const real *y = step->out->value + row * n, *dy = step->out->grad + row * n;
        add_scaled(step->a->grad + row * n, dy, inverses[row], n);
        add_scaled(step->a->grad + row * n, y, -inverses[row] * dot(y, dy, n) / (real)n, n);
    }
}

struct tensor *op_normalise(struct tape *tape, const struct tensor *x)
{
    const size_t n = x->cols;
    real *inverses = tape_alloc(tape, x->rows, sizeof(real));
    struct tensor *y =
        tape_record(tape, (struct step){normalise_backward, .a = x, .saved = inverses}, x->rows, n);
    for (size_t row = 0; row < x->rows; row++) {
        const real *in = x->value + row * n;
        const real inverse = inverses[row] = 1 / sqrt(dot(in, in, n) / (real)n + MRT_NORM_EPSILON);
        for (size_t i = 0; i < n; i++)
            y->value[row * n + i] = in[i] * inverse;
    }
    return y;
}

void softmax_row(real *row, size_t n)
{
    real top = row[0], total = 0;
    for (size_t i = 1; i < n; i++)
        top = row[i] > top ? row[i] : top;
    for (size_t i = 0; i < n; i++) /* mrt_exp vectorises, but is only as exact as a float */
        row[i] = _Generic(top, float : mrt_exp, double : exp)(row[i] - top);
    for (size_t i = 0; i < n; i++)
        total += row[i];
    for (size_t i = 0; i < n; i++)
        row[i] /= total;
}

void softmax_row_backward(const real *out, real *grad, size_t n)
{
    const real mean = dot(out, grad, n);
    for (size_t i = 0; i < n; i++)
        grad[i] = out[i] * (grad[i] - mean);
}

static void softmax_backward(const struct step *step)
{
    const struct tensor *y = step->out;
    for (size_t row = 0; row < y->rows; row++)
        softmax_row_backward(y->value + row * y->cols, y->grad + row * y->cols, y->cols);
    add_scaled(step->a->grad, y->grad, 1, tensor_size(y));
}

struct tensor *op_softmax(struct tape *tape, const struct tensor *x)
{
    struct tensor *y = tape_record(tape, (struct step){softmax_backward, .a = x}, x->rows, x->cols);
    memcpy(y->value, x->value, tensor_size(x) * sizeof(real));
    for (size_t row = 0; row < y->rows; row++)
        softmax_row(y->value + row * y->cols, y->cols);
    return y;
}

static void scale_columns_backward(const struct step *step)
{
    const size_t n = step->out->cols;
    for (size_t row = 0; row < step->out->rows; row++)
        for (size_t i = 0; i < n; i++)
            step->b->grad[i] += step->a->value[row * n + i] * step->out->grad[row * n + i];
}

struct tensor *op_scale_columns(struct tape *tape, const struct tensor *x,
                                const struct tensor *scales)
{
    const size_t n = x->cols;
    struct tensor *y =
        tape_record(tape, (struct step){scale_columns_backward, .a = x, .b = scales}, x->rows, n);
    for (size_t row = 0; row < x->rows; row++)
        for (size_t i = 0; i < n; i++)
            y->value[row * n + i] = x->value[row * n + i] * scales->value[i];
    return y;
}

static void huber_backward(const struct step *step)
{
    const struct tensor *slopes = step->b;
    add_scaled(step->a->grad, slopes->value, step->out->grad[0], tensor_size(slopes));
}

struct tensor *op_huber(struct tape *tape, const struct tensor *x, const struct tensor *target,
                        const float *weights, real knee)
{
    const size_t size = tensor_size(x);
    size_t known = 0;
    for (size_t i = 0; i < size; i++)
        known += !isnan(target->value[i]);
    const real share = known ? 1 / (real)known : 0;

    struct tensor *slopes = tape_constant(tape, x->rows, x->cols);
    real *losses = tape_alloc(tape, size, sizeof(real));
    for (size_t row = 0; row < size; row += x->cols) {
        for (size_t i = 0; i < x->cols; i++) {
            const real gap = x->value[row + i] - target->value[row + i];
            const real error = isnan(gap) ? 0 : gap;
            const real slope = error > knee ? knee : error < -knee ? -knee : error;
            slopes->value[row + i] = slope * share * (weights ? weights[i] : 1);
            losses[row + i] = error - slope / 2; /* times the slope */
        }
    }
    struct tensor *loss =
        tape_record(tape, (struct step){huber_backward, .a = x, .b = slopes}, 1, 1);
    loss->value[0] = dot(slopes->value, losses, size);
    return loss;
}
