/* Top-1 routing: each row passes through one expert only. */
#include <string.h>

#include "trainer/nn/blas.h"
#include "trainer/nn/ops.h"

const struct route *route_rows(struct tape *tape, const struct tensor *gates, size_t expert)
{
    struct route *route = tape_alloc(tape, 1, sizeof *route);
    *route = (struct route){expert, tape_alloc(tape, gates->rows, sizeof(size_t)), 0};
    for (size_t row = 0; row < gates->rows; row++) {
        const real *gate = gates->value + row * gates->cols;
        size_t best = 0;
        for (size_t e = 1; e < gates->cols; e++)
            best = gate[e] > gate[best] ? e : best;
        if (best == expert)
            route->rows[route->count++] = row;
    }
    return route;
}

static void gather_backward(const struct step *step)
{
    const struct route *route = step->saved;
    const size_t n = step->out->cols;
    for (size_t i = 0; i < route->count; i++)
        add_scaled(step->a->grad + route->rows[i] * n, step->out->grad + i * n, 1, n);
}

struct tensor *op_gather(struct tape *tape, const struct tensor *x, const struct route *route)
{
    const size_t n = x->cols;
    struct tensor *y =
        tape_record(tape, (struct step){gather_backward, .a = x, .saved = route}, route->count, n);
    for (size_t i = 0; i < route->count; i++)
        memcpy(y->value + i * n, x->value + route->rows[i] * n, n * sizeof(real));
    return y;
}

static void scatter_backward(const struct step *step)
{
    const struct route *route = step->saved;
    const struct tensor *results = step->b, *gates = step->c;
    const size_t n = step->out->cols;
    add_scaled(step->a->grad, step->out->grad, 1, tensor_size(step->out));
    for (size_t i = 0; i < route->count; i++) {
        const size_t gate = route->rows[i] * gates->cols + route->expert;
        const real *grad = step->out->grad + route->rows[i] * n;
        add_scaled(results->grad + i * n, grad, gates->value[gate], n);
        gates->grad[gate] += dot(grad, results->value + i * n, n);
    }
}

struct tensor *op_scatter(struct tape *tape, const struct tensor *base,
                          const struct tensor *results, const struct tensor *gates,
                          const struct route *route)
{
    const size_t n = base->cols;
    const struct step step = {scatter_backward, .a = base, .b = results, .c = gates,
                              .saved = route};
    struct tensor *y = tape_record(tape, step, base->rows, n);
    memcpy(y->value, base->value, tensor_size(base) * sizeof(real));
    for (size_t i = 0; i < route->count; i++)
        add_scaled(y->value + route->rows[i] * n, results->value + i * n,
                   gates->value[route->rows[i] * gates->cols + route->expert], n);
    return y;
}

struct balance {
    size_t expert;
    real slope; /* of the loss in each of the expert's gates */
};

static void balance_backward(const struct step *step)
{
    const struct balance *balance = step->saved;
    const struct tensor *gates = step->b;
    step->a->grad[0] += step->out->grad[0];
    for (size_t row = 0; row < gates->rows; row++)
        gates->grad[row * gates->cols + balance->expert] += balance->slope * step->out->grad[0];
}

struct tensor *op_add_balance(struct tape *tape, const struct tensor *loss,
                              const struct tensor *gates, const struct route *route, real weight)
{
    const real rows = (real)gates->rows;
    struct balance *balance = tape_alloc(tape, 1, sizeof *balance);
    *balance = (struct balance){route->expert,
                                weight * (real)(gates->cols * route->count) / (rows * rows)};
    struct tensor *y = tape_record(
        tape, (struct step){balance_backward, .a = loss, .b = gates, .saved = balance}, 1, 1);
    real total = 0;
    for (size_t row = 0; row < gates->rows; row++)
        total += gates->value[row * gates->cols + route->expert];
    y->value[0] = loss->value[0] + balance->slope * total;
    return y;
}
