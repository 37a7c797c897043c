/* Rounds a float network to int8, with one scale for each output row. */
#ifndef TRAINER_NN_QUANTIZE_H
#define TRAINER_NN_QUANTIZE_H

#include "trainer/nn/transformer.h"

/* The result points into `memory` until that is reset. */
struct mrt_network quantize(const struct transformer *net, struct tape *memory);

/* Gives a network of the same shape these weights, to train on from them. */
void dequantize(struct transformer *net, struct mrt_network network);

/* The same for one layer. */
struct mrt_linear quantize_dense(const struct dense *dense, struct tape *memory);
void dequantize_dense(struct dense *dense, const struct mrt_linear *linear);

#endif
