#include "model_rt/nn/kernel.h"

#ifdef __aarch64__
#include <arm_neon.h>
#include <string.h>

enum { QUARTERS = 4 };

/* One sdot takes four rows of a tile. */
void mrt_matvec_dotprod(const int8_t *weights, const int8_t *x, size_t rows, size_t cols,
                        int32_t *sums)
{
    for (size_t row = 0; row < rows; row += MRT_TILE_ROWS) {
        int32x4_t totals[QUARTERS] = {0};
        for (size_t col = 0; col < cols; col += MRT_TILE_COLS, weights += MRT_TILE_BYTES) {
            int32_t four;
            memcpy(&four, x + col, sizeof four);
            const int8x16_t inputs = vreinterpretq_s8_s32(vdupq_n_s32(four));
            for (size_t i = 0; i < QUARTERS; i++)
                totals[i] = vdotq_s32(totals[i], vld1q_s8(weights + 16 * i), inputs);
        }
        for (size_t i = 0; i < QUARTERS; i++)
            vst1q_s32(sums + row + 4 * i, totals[i]);
    }
}
#endif
