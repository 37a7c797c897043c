#include "trainer/nn/quantize.h"

#include <math.h>
#include <string.h>

#include "model_rt/base/arena.h"
#include "model_rt/nn/kernel.h"

static const float *copy(const struct tensor *tensor, struct tape *memory)
{
    float *floats = tape_alloc(memory, tensor_size(tensor), sizeof *floats);
    return memcpy(floats, tensor->value, tensor_size(tensor) * sizeof *floats);
}

struct mrt_linear quantize_dense(const struct dense *dense, struct tape *memory)
{
    const size_t rows = dense->weights.rows, cols = dense->weights.cols;
    const size_t padded_cols = mrt_round_up(cols, MRT_TILE_COLS);
    const size_t bytes = mrt_round_up(rows, MRT_TILE_ROWS) * padded_cols;
    int8_t *weights = tape_zeros(memory, bytes, 1);
    float *scales = tape_alloc(memory, rows, sizeof *scales);
    for (size_t row = 0; row < rows; row++) {
        const float *values = dense->weights.value + row * cols;
        float peak = 1e-12F;
        for (size_t col = 0; col < cols; col++)
            peak = fmaxf(peak, fabsf(values[col]));
        scales[row] = peak / 127;
        for (size_t col = 0; col < cols; col++)
            weights[mrt_tile_index(row, col, padded_cols)] =
                (int8_t)lrintf(values[col] / scales[row]);
    }
    return (struct mrt_linear){weights, scales, copy(&dense->biases, memory)};
}

void dequantize_dense(struct dense *dense, const struct mrt_linear *linear)
{
    const size_t rows = dense->weights.rows, cols = dense->weights.cols;
    for (size_t row = 0; row < rows; row++)
        for (size_t col = 0; col < cols; col++)
            dense->weights.value[row * cols + col] =
                linear->scales[row] *
                (float)linear->weights[mrt_tile_index(row, col, mrt_round_up(cols, MRT_TILE_COLS))];
    memcpy(dense->biases.value, linear->biases, rows * sizeof(float));
}

/* With memory it rounds; without, it restores. */
static void convert(struct dense *dense, struct mrt_linear *linear, struct tape *memory)
{
    if (memory)
        *linear = quantize_dense(dense, memory);
    else
        dequantize_dense(dense, linear);
}

static void convert_all(struct transformer net, struct mrt_network *network, struct tape *memory)
{
    convert(&net.embed, &network->embed, memory);
    convert(&net.head, &network->head, memory);
    for (size_t i = 0; i < net.shape.layers; i++) {
        struct transformer_layer *floats = &net.layers[i];
        struct mrt_layer *bytes = &network->layers[i];
        convert(&floats->qkv, &bytes->qkv, memory);
        convert(&floats->mix, &bytes->mix, memory);
        convert(&floats->router, &bytes->router, memory);
        for (size_t e = 0; e < net.shape.experts; e++) {
            convert(&floats->up[e], &bytes->up[e], memory);
            convert(&floats->down[e], &bytes->down[e], memory);
        }
    }
}

struct mrt_network quantize(const struct transformer *net, struct tape *memory)
{
    struct mrt_network network = {.carry = copy(&net->carry, memory)};
    convert_all(*net, &network, memory);
    return network;
}

void dequantize(struct transformer *net, struct mrt_network network)
{
    memcpy(net->carry.value, network.carry, net->shape.channels * sizeof(float));
    convert_all(*net, &network, NULL);
}
