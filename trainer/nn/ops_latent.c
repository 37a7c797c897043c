/* The two operations that make an autoencoder variational. */
#include <tgmath.h>

#include "trainer/nn/ops.h"

static void draw_backward(const struct step *step)
{
    for (size_t i = 0; i < tensor_size(step->out); i++) {
        step->a->grad[i] += step->out->grad[i];
        step->b->grad[i] += step->out->grad[i] * (step->out->value[i] - step->a->value[i]) / 2;
    }
}

struct tensor *op_draw(struct tape *tape, const struct tensor *mean,
                       const struct tensor *log_variance, const struct tensor *noise)
{
    struct tensor *y = tape_record(tape, (struct step){draw_backward, .a = mean, .b = log_variance},
                                   mean->rows, mean->cols);
    for (size_t i = 0; i < tensor_size(y); i++)
        y->value[i] = mean->value[i] + exp(log_variance->value[i] / 2) * noise->value[i];
    return y;
}

static void divergence_backward(const struct step *step)
{
    const real share = *(const real *)step->saved * step->out->grad[0];
    for (size_t i = 0; i < tensor_size(step->a); i++) {
        step->a->grad[i] += share * step->a->value[i];
        step->b->grad[i] += share * (exp(step->b->value[i]) - 1) / 2;
    }
}

struct tensor *op_divergence(struct tape *tape, const struct tensor *mean,
                             const struct tensor *log_variance, real weight)
{
    real *share = tape_alloc(tape, 1, sizeof *share), total = 0;
    *share = weight / (real)tensor_size(mean);
    for (size_t i = 0; i < tensor_size(mean); i++) {
        const real m = mean->value[i], v = log_variance->value[i];
        total += (m * m + exp(v) - v - 1) / 2;
    }
    struct tensor *y = tape_record(
        tape, (struct step){divergence_backward, .a = mean, .b = log_variance, .saved = share}, 1,
        1);
    y->value[0] = *share * total;
    return y;
}
