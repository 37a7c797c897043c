/* Each node's centre and scale for each metric, and its samples as the network sees them. */
#ifndef TRAINER_LEARN_SCALING_H
#define TRAINER_LEARN_SCALING_H

#include "trainer/dataset.h"

struct scaled_series {
    float *center, *scale; /* a scale of 0 for a metric that the node never gave */
    float *standard;       /* [samples][metrics], NaN where missing */
    size_t held_from;      /* the network is not trained on this sample and later ones */
};

struct scaling {
    uint8_t *kinds;
    float *typical; /* the fleet's scale, for nodes that it does not include */
    struct scaled_series *series;
    size_t count;
};

void scaling_fit(struct scaling *scaling, const struct dataset *dataset);
void scaling_free(struct scaling *scaling);

#endif
