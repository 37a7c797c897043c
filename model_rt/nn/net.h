/* The causal int8 Transformer, one token a tick.
 *
 * Attention has a distance bias (ALiBi) instead of positions, so the keys and values of earlier
 * tokens stay valid and are kept in a ring. */
#ifndef MODEL_RT_NN_NET_H
#define MODEL_RT_NN_NET_H

#include "model_rt/nn/linear.h"

#define MRT_NORM_EPSILON 1e-5F

struct mrt_net {
    const struct mrt_shape *shape;
    const struct mrt_network *weights;
    struct mrt_multiplier multiplier;
    uint32_t slot, filled; /* the ring's newest slot, and how many are in use */
    float *keys;           /* [layers][width][window] */
    float *values;         /* [layers][window][width] */
    float *state, *wide, *branch;
};

/* What a head takes off an attention score for each sample of distance. */
static inline float mrt_alibi_slope(size_t head)
{
    return 0.5F / (float)(1U << (2 * head));
}

void mrt_net_lay_out(struct mrt_net *net, const struct mrt_shape *s,
                     const struct mrt_kernel *kernel, struct mrt_arena *arena);

/* Forgets the tokens so far, and goes on with these weights. Call it before the first step. */
void mrt_net_restart(struct mrt_net *net, const struct mrt_network *weights);

/* Takes a standardised sample, with 0 for what is missing, and predicts the next. */
void mrt_net_step(struct mrt_net *net, const float *sample, float *prediction);

#endif
