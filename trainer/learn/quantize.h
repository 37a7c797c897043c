/* Rounds a float network to int8, with one scale for each output row. */
#ifndef TRAINER_LEARN_QUANTIZE_H
#define TRAINER_LEARN_QUANTIZE_H

#include "trainer/learn/transformer.h"

/* Fills the model's shape and network. They point into `memory` until that is reset. */
void quantize(const struct transformer *net, struct mrt_model *model, struct tape *memory);

#endif
