/* One int8 layer on a vector of floats: round the vector, multiply, and scale back. */
#ifndef MODEL_RT_NN_LINEAR_H
#define MODEL_RT_NN_LINEAR_H

#include "model_rt/base/arena.h"
#include "model_rt/base/maths.h"
#include "model_rt/nn/kernel.h"
#include "model_rt/nn/network.h"

struct mrt_multiplier {
    mrt_matvec *matvec;
    int8_t *quantized;
    int32_t *sums;
};

/* For layers of up to `widest` rows and columns. */
static inline struct mrt_multiplier mrt_multiplier_lay_out(const struct mrt_kernel *kernel,
                                                           size_t widest, struct mrt_arena *arena)
{
    const size_t padded = mrt_round_up(widest, MRT_TILE_ROWS);
    int8_t *quantized = mrt_take(arena, padded, 1);
    return (struct mrt_multiplier){kernel->matvec, quantized,
                                   mrt_take(arena, padded, sizeof(int32_t))};
}

/* Rounds x into m->quantized and returns what one step of it is worth. */
static inline float mrt_quantize(struct mrt_multiplier *m, const float *restrict x, size_t n)
{
    int32_t peak_bits = 0; /* floats without their sign order as integers do */
    for (size_t i = 0; i < n; i++) {
        const int32_t bits = (int32_t)(mrt_bits(x[i]) & INT32_MAX);
        peak_bits = bits > peak_bits ? bits : peak_bits;
    }
    const float peak = mrt_max(mrt_from_bits((uint32_t)peak_bits), 1e-12F);
    const float steps = 127.0F / peak;
    int8_t *restrict out = m->quantized;
    for (size_t i = 0; i < n; i++)
        out[i] = (int8_t)mrt_bits(x[i] * steps + MRT_ROUNDER);
    for (size_t i = n; i % MRT_TILE_COLS; i++)
        out[i] = 0;
    return peak / 127.0F;
}

/* Multiplies what was last quantized, whose step is `step`. */
static inline void mrt_apply(struct mrt_multiplier *m, const struct mrt_linear *linear, size_t rows,
                             size_t cols, float step, float *restrict y)
{
    m->matvec(linear->weights, m->quantized, mrt_round_up(rows, MRT_TILE_ROWS),
              mrt_round_up(cols, MRT_TILE_COLS), m->sums);
    for (size_t i = 0; i < rows; i++)
        y[i] = (float)m->sums[i] * step * linear->scales[i] + linear->biases[i];
}

#endif
