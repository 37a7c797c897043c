/* From samples to a model file: scale, learn, quantize, then fit each node's baseline. */
#ifndef TRAINER_LEARN_TRAIN_H
#define TRAINER_LEARN_TRAIN_H

#include "proto/host/files.h"
#include "trainer/dataset.h"
#include "trainer/progress.h"

/* The same samples and seed give the same bytes on one machine. The caller frees `file`. */
bool train_model(const struct dataset *dataset, uint64_t seed, struct progress *progress,
                 struct blob *file, struct fault *why);

#endif
