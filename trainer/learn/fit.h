/* Teaches the network to predict each sample from those before it. */
#ifndef TRAINER_LEARN_FIT_H
#define TRAINER_LEARN_FIT_H

#include "trainer/learn/scaling.h"
#include "trainer/learn/transformer.h"
#include "trainer/progress.h"

/* Losses on held-back samples. */
struct fit_result {
    double untrained, trained;
};

/* Keeps the weights that did best on the held-back samples, so little data cannot be learned by
 * heart. Stops early if `progress` says so. */
struct fit_result fit_network(struct transformer *net, const struct dataset *dataset,
                              const struct scaling *scaling, struct random *random,
                              struct progress *progress);

#endif
