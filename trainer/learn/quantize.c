#include "trainer/learn/quantize.h"

#include <math.h>
#include <string.h>

#include "model_rt/arena.h"
#include "model_rt/kernel.h"

static const float *copy(const struct tensor *tensor, struct tape *memory)
{
    float *floats = tape_alloc(memory, tensor_size(tensor), sizeof *floats);
    return memcpy(floats, tensor->value, tensor_size(tensor) * sizeof *floats);
}

static struct mrt_linear quantize_dense(const struct dense *dense, struct tape *memory)
{
    const size_t rows = dense->weights.rows, cols = dense->weights.cols;
    const size_t padded_cols = mrt_round_up(cols, MRT_TILE_COLS);
    const size_t bytes = mrt_round_up(rows, MRT_TILE_ROWS) * padded_cols;
    int8_t *weights = memset(tape_alloc(memory, bytes, 1), 0, bytes);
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

void quantize(const struct transformer *net, struct mrt_model *model, struct tape *memory)
{
    model->shape = net->shape;
    model->carry = copy(&net->carry, memory);
    model->embed = quantize_dense(&net->embed, memory);
    model->head = quantize_dense(&net->head, memory);
    for (size_t i = 0; i < net->shape.layers; i++) {
        const struct transformer_layer *from = &net->layers[i];
        struct mrt_layer *to = &model->layers[i];
        to->qkv = quantize_dense(&from->qkv, memory);
        to->mix = quantize_dense(&from->mix, memory);
        to->router = quantize_dense(&from->router, memory);
        for (size_t e = 0; e < net->shape.experts; e++) {
            to->up[e] = quantize_dense(&from->up[e], memory);
            to->down[e] = quantize_dense(&from->down[e], memory);
        }
    }
}
