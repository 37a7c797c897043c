/* The float network, over whole sequences. model_rt/nn/net.c is the same network in int8, one token
 * at a time. */
#ifndef TRAINER_NN_TRANSFORMER_H
#define TRAINER_NN_TRANSFORMER_H

#include "model_rt/format/model.h"
#include "trainer/nn/weights.h"

struct transformer_layer {
    struct dense qkv, mix, router, up[MRT_MAX_EXPERTS], down[MRT_MAX_EXPERTS];
};

struct transformer {
    struct mrt_shape shape;
    struct weights weights;
    struct tensor carry;
    struct dense embed, head;
    struct transformer_layer layers[MRT_MAX_LAYERS];
};

void transformer_init(struct transformer *net, struct mrt_shape shape, struct random *random);
void transformer_free(struct transformer *net);

struct transformer_output {
    struct tensor *predictions; /* of the sample after each row */
    struct tensor *balance;     /* the load-balancing loss */
};

/* Each `length` rows of the constant `samples` are one sequence. */
struct transformer_output transformer_run(const struct transformer *net, struct tape *tape,
                                          const struct tensor *samples, size_t length);

#endif
