/* The int8 network's shape and weights. */
#ifndef MODEL_RT_NN_NETWORK_H
#define MODEL_RT_NN_NETWORK_H

#include <stdint.h>

enum { MRT_MAX_CHANNELS = 128, MRT_MAX_LAYERS = 4, MRT_MAX_EXPERTS = 8, MRT_MAX_WINDOW = 64 };

struct mrt_shape {
    uint32_t channels; /* metrics that move as one share a channel */
    uint32_t layers;   /* 0 in the built-in detector, which has no network */
    uint32_t width, heads, experts, hidden;
    uint32_t window; /* samples that a token attends to, itself included */
};

/* y = scales * (weights * x) + biases, with one scale a row. */
struct mrt_linear {
    const int8_t *weights; /* in tiles: see kernel.h */
    const float *scales, *biases;
};

struct mrt_layer {
    struct mrt_linear qkv, mix, router, up[MRT_MAX_EXPERTS], down[MRT_MAX_EXPERTS];
};

struct mrt_network {
    const float *carry; /* how much of a channel's last value goes straight to its prediction */
    struct mrt_linear embed, head;
    struct mrt_layer layers[MRT_MAX_LAYERS];
};

#endif
