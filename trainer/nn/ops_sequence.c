/* The operations of the forecast's networks. */
#include <string.h>
#include <tgmath.h>

#include "model_rt/base/maths.h"
#include "trainer/nn/blas.h"
#include "trainer/nn/ops.h"

static inline real sigmoid(real x)
{
    return 1 / (1 + _Generic(x, float : mrt_exp, double : exp)(-x));
}

static inline real squash(real x)
{
    return 2 * sigmoid(2 * x) - 1;
}

static void memory_backward(const struct step *step)
{
    const size_t n = step->out->cols;
    for (size_t row = 0; row < step->out->rows; row++) {
        const real *open = (const real *)step->saved + row * 3 * n;
        const real *dy = step->out->grad + row * n, *before = step->b->value + row * n;
        real *dg = step->a->grad + row * 4 * n;
        for (size_t i = 0; i < n; i++) {
            const real in = open[i], keep = open[n + i], candidate = open[2 * n + i];
            dg[i] += dy[i] * candidate * in * (1 - in);
            dg[n + i] += dy[i] * before[i] * keep * (1 - keep);
            dg[2 * n + i] += dy[i] * in * (1 - candidate * candidate);
        }
        for (size_t i = 0; step->b->grad && i < n; i++)
            step->b->grad[row * n + i] += dy[i] * open[n + i];
    }
}

struct tensor *op_lstm_memory(struct tape *tape, const struct tensor *gates,
                              const struct tensor *before)
{
    const size_t n = before->cols;
    real *open = tape_alloc(tape, gates->rows * 3 * n, sizeof(real));
    struct tensor *y =
        tape_record(tape, (struct step){memory_backward, .a = gates, .b = before, .saved = open},
                    gates->rows, n);
    for (size_t row = 0; row < y->rows; row++, open += 3 * n) {
        const real *g = gates->value + row * 4 * n;
        for (size_t i = 0; i < 2 * n; i++)
            open[i] = sigmoid(g[i]);
        for (size_t i = 2 * n; i < 3 * n; i++)
            open[i] = squash(g[i]);
        for (size_t i = 0; i < n; i++)
            y->value[row * n + i] =
                open[n + i] * before->value[row * n + i] + open[i] * open[2 * n + i];
    }
    return y;
}

static void output_backward(const struct step *step)
{
    const size_t n = step->out->cols;
    for (size_t row = 0; row < step->out->rows; row++) {
        const real *g = step->a->value + (4 * row + 3) * n, *memory = step->b->value + row * n;
        const real *dy = step->out->grad + row * n;
        real *restrict dg = step->a->grad + (4 * row + 3) * n, *restrict dm =
                                                                   step->b->grad + row * n;
        for (size_t i = 0; i < n; i++) {
            const real open = sigmoid(g[i]), shown = squash(memory[i]);
            dg[i] += dy[i] * shown * open * (1 - open);
            dm[i] += dy[i] * open * (1 - shown * shown);
        }
    }
}

struct tensor *op_lstm_output(struct tape *tape, const struct tensor *gates,
                              const struct tensor *memory)
{
    const size_t n = memory->cols;
    struct tensor *y =
        tape_record(tape, (struct step){output_backward, .a = gates, .b = memory}, gates->rows, n);
    for (size_t row = 0; row < y->rows; row++) {
        const real *g = gates->value + (4 * row + 3) * n, *m = memory->value + row * n;
        real *restrict out = y->value + row * n;
        for (size_t i = 0; i < n; i++)
            out[i] = sigmoid(g[i]) * squash(m[i]);
    }
    return y;
}

/* Rows lie end to end, so a row and those after it are one run of values. */
static void unfold_backward(const struct step *step)
{
    const size_t *starts = step->saved, n = step->out->cols;
    for (size_t row = 0; step->a->grad && row < step->out->rows; row++)
        add_scaled(step->a->grad + starts[row], step->out->grad + row * n, 1, n);
}

struct tensor *op_unfold(struct tape *tape, const struct tensor *x, size_t length, size_t width)
{
    const size_t places = length - width + 1, rows = x->rows / length * places;
    size_t *starts = tape_alloc(tape, rows, sizeof *starts);
    struct tensor *y = tape_record(tape, (struct step){unfold_backward, .a = x, .saved = starts},
                                   rows, width * x->cols);
    for (size_t row = 0; row < rows; row++) {
        starts[row] = (row / places * length + row % places) * x->cols;
        memcpy(y->value + row * y->cols, x->value + starts[row], y->cols * sizeof(real));
    }
    return y;
}

static void pool_backward(const struct step *step)
{
    const size_t n = step->out->cols, length = step->a->rows / step->out->rows;
    for (size_t row = 0; row < step->a->rows; row++)
        add_scaled(step->a->grad + row * n, step->out->grad + row / length * n, 1 / (real)length,
                   n);
}

struct tensor *op_pool(struct tape *tape, const struct tensor *x, size_t length)
{
    const size_t n = x->cols;
    struct tensor *y = tape_record(tape, (struct step){pool_backward, .a = x}, x->rows / length, n);
    memset(y->value, 0, tensor_size(y) * sizeof(real));
    for (size_t row = 0; row < x->rows; row++)
        add_scaled(y->value + row / length * n, x->value + row * n, 1 / (real)length, n);
    return y;
}

static void logistic_backward(const struct step *step)
{
    add_scaled(step->a->grad, step->b->value, step->out->grad[0], step->a->rows);
}

struct tensor *op_logistic(struct tape *tape, const struct tensor *logits,
                           const struct tensor *labels)
{
    struct tensor *slopes = tape_constant(tape, logits->rows, 1);
    struct tensor *loss =
        tape_record(tape, (struct step){logistic_backward, .a = logits, .b = slopes}, 1, 1);
    loss->value[0] = 0;
    for (size_t i = 0; i < logits->rows; i++) {
        const real x = logits->value[i], y = labels->value[i];
        slopes->value[i] = (sigmoid(x) - y) / (real)logits->rows;
        loss->value[0] += ((x > 0 ? x : 0) - x * y + log1p(exp(-fabs(x)))) / (real)logits->rows;
    }
    return loss;
}
