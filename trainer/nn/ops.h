/* The tape's operations. Inputs that are not marked as constants must have gradients. */
#ifndef TRAINER_NN_OPS_H
#define TRAINER_NN_OPS_H

#include "trainer/nn/tape.h"

/* x * weights' + biases, with weights [out][in]. x may be a constant. */
struct tensor *op_linear(struct tape *tape, const struct tensor *x, const struct tensor *weights,
                         const struct tensor *biases);

struct tensor *op_add(struct tape *tape, const struct tensor *a, const struct tensor *b);
struct tensor *op_relu(struct tape *tape, const struct tensor *x);

/* Each row over its root mean square. */
struct tensor *op_normalise(struct tape *tape, const struct tensor *x);

/* Of each row. */
struct tensor *op_softmax(struct tape *tape, const struct tensor *x);

/* Each column of the constant x times its entry in `scales`. */
struct tensor *op_scale_columns(struct tape *tape, const struct tensor *x,
                                const struct tensor *scales);

/* The mean Huber loss, as 1 x 1, over the entries of the constant `target` that are not NaN: half
 * the squared error up to `knee`, and linear beyond. `weights` are by column, and may be null. */
struct tensor *op_huber(struct tape *tape, const struct tensor *x, const struct tensor *target,
                        const float *weights, real knee);

/* mean + exp(log_variance / 2) * noise, with constant noise. */
struct tensor *op_draw(struct tape *tape, const struct tensor *mean,
                       const struct tensor *log_variance, const struct tensor *noise);

/* `weight` times the mean divergence (Kullback-Leibler) from the standard normal, as 1 x 1. */
struct tensor *op_divergence(struct tape *tape, const struct tensor *mean,
                             const struct tensor *log_variance, real weight);

/* Causal attention with a distance bias, over rows of queries, keys and values. Each `length` rows
 * are one sequence, and a row sees `window` rows, itself included. */
struct attention {
    size_t length, heads, window;
};
struct tensor *op_attention(struct tape *tape, const struct tensor *qkv, struct attention shape);

/* The rows that go to one expert. */
struct route {
    size_t expert;
    size_t *rows, count;
};

/* The rows whose largest entry in `gates` is the expert's. */
const struct route *route_rows(struct tape *tape, const struct tensor *gates, size_t expert);

struct tensor *op_gather(struct tape *tape, const struct tensor *x, const struct route *route);

/* `base`, with each of the expert's results added to its row, times its gate. */
struct tensor *op_scatter(struct tape *tape, const struct tensor *base,
                          const struct tensor *results, const struct tensor *gates,
                          const struct route *route);

/* `loss` plus this expert's term of the load-balancing loss: its share of the rows times its mean
 * gate. The terms' sum is least, at `weight`, when the load is even. */
struct tensor *op_add_balance(struct tape *tape, const struct tensor *loss,
                              const struct tensor *gates, const struct route *route, real weight);

/* An LSTM's step. A row of `gates` has the input, forget, candidate and output gates, each as wide
 * as the memory. The memory `before` may be a constant. */
struct tensor *op_lstm_memory(struct tape *tape, const struct tensor *gates,
                              const struct tensor *before);
struct tensor *op_lstm_output(struct tape *tape, const struct tensor *gates,
                              const struct tensor *memory);

/* Each `length` rows are one sequence. The first gives every run of `width` rows as one row, so
 * that op_linear convolves; x may be a constant. The second gives each sequence's mean. */
struct tensor *op_unfold(struct tape *tape, const struct tensor *x, size_t length, size_t width);
struct tensor *op_pool(struct tape *tape, const struct tensor *x, size_t length);

/* The mean cross-entropy of a column of logits against constant labels, as 1 x 1. */
struct tensor *op_logistic(struct tape *tape, const struct tensor *logits,
                           const struct tensor *labels);

/* Softmax in place, and its gradient, for the operations' own use. */
void softmax_row(real *row, size_t n);
void softmax_row_backward(const real *out, real *grad, size_t n);

#endif
