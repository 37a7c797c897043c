#include "model_rt/nn/kernel.h"

#ifdef MRT_HAS_NEON
#include <arm_neon.h>
#include <string.h>

enum { PAIRS = MRT_TILE_ROWS / 2 };

/* Eight bytes are two rows of a tile. Their products fit 16 bits, and widen as they are added. */
void mrt_matvec_neon(const int8_t *weights, const int8_t *x, size_t rows, size_t cols,
                     int32_t *sums)
{
    for (size_t row = 0; row < rows; row += MRT_TILE_ROWS) {
        int32x4_t halves[PAIRS] = {0};
        for (size_t col = 0; col < cols; col += MRT_TILE_COLS, weights += MRT_TILE_BYTES) {
            int32_t four;
            memcpy(&four, x + col, sizeof four);
            const int8x8_t inputs = vreinterpret_s8_s32(vdup_n_s32(four));
            for (size_t i = 0; i < PAIRS; i++)
                halves[i] = vpadalq_s16(halves[i], vmull_s8(vld1_s8(weights + 8 * i), inputs));
        }
        for (size_t i = 0; i < PAIRS; i++)
            vst1_s32(sums + row + 2 * i,
                     vpadd_s32(vget_low_s32(halves[i]), vget_high_s32(halves[i])));
    }
}
#endif
