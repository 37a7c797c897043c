#include "trainer/nn/classifier.h"

#include <string.h>

enum { WIDE = 64, NARROW = 32, FILTERS = 16, FILTER_WIDTH = 3 };

static void take_parts(struct classifier *net, struct random *random)
{
    struct weights *w = &net->weights;
    size_t read = WIDE;
    if (net->kind == CLASSIFIER_MLP) {
        net->first = weights_take_dense(w, WIDE, net->features, 0.5, random);
    } else if (net->kind == CLASSIFIER_LSTM) {
        read = NARROW;
        net->first = weights_take_dense(w, 4 * read, net->channels, 0.7, random);
        net->second = weights_take_dense(w, 4 * read, read, 0.5, random);
        for (size_t i = read; w->value && i < 2 * read; i++)
            net->first.biases.value[i] = 2; /* it starts out remembering */
    } else {
        read = FILTERS;
        net->first = weights_take_dense(w, read, FILTER_WIDTH * net->channels, 1, random);
        net->second = weights_take_dense(w, read, FILTER_WIDTH * read, 1.4, random);
    }
    if (net->kind != CLASSIFIER_MLP)
        net->side = weights_take_dense(w, NARROW, net->features, 0.5, random);
    net->join = weights_take_dense(w, NARROW, read, 1, random);
    net->head = weights_take_dense(w, 1, NARROW, 0.1, random);
}

void classifier_init(struct classifier *net, struct random *random)
{
    net->weights = (struct weights){0};
    take_parts(net, random);
    weights_allocate(&net->weights);
    take_parts(net, random);
}

static const struct tensor *recur(const struct classifier *net, struct tape *tape,
                                  const struct tensor *samples)
{
    const size_t rows = samples->rows / net->length, n = samples->cols;
    const struct tensor *memory = tape_constant(tape, rows, NARROW), *output = memory;
    memset(memory->value, 0, tensor_size(memory) * sizeof(real));
    for (size_t at = 0; at < net->length; at++) {
        struct tensor *x = tape_constant(tape, rows, n);
        for (size_t row = 0; row < rows; row++)
            memcpy(x->value + row * n, samples->value + (row * net->length + at) * n,
                   n * sizeof(real));
        const struct tensor *gates =
            op_add(tape, op_dense(tape, x, &net->first), op_dense(tape, output, &net->second));
        memory = op_lstm_memory(tape, gates, memory);
        output = op_lstm_output(tape, gates, memory);
    }
    return output;
}

static const struct tensor *convolve(const struct classifier *net, struct tape *tape,
                                     const struct tensor *x)
{
    size_t length = net->length;
    for (int layer = 0; layer < 2; layer++, length -= FILTER_WIDTH - 1)
        x = op_relu(tape, op_dense(tape, op_unfold(tape, x, length, FILTER_WIDTH),
                                   layer ? &net->second : &net->first));
    return op_pool(tape, x, length);
}

struct tensor *classifier_run(const struct classifier *net, struct tape *tape,
                              const struct tensor *features, const struct tensor *samples)
{
    const struct tensor *read = net->kind == CLASSIFIER_MLP
                                    ? op_relu(tape, op_dense(tape, features, &net->first))
                                : net->kind == CLASSIFIER_LSTM ? recur(net, tape, samples)
                                                               : convolve(net, tape, samples);
    const struct tensor *joined = op_dense(tape, read, &net->join);
    if (net->kind != CLASSIFIER_MLP)
        joined = op_add(tape, joined, op_dense(tape, features, &net->side));
    return op_dense(tape, op_relu(tape, joined), &net->head);
}
