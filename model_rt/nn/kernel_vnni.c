#include "model_rt/nn/kernel.h"

#ifdef __x86_64__
#include <string.h>

/* A test defines VNNI and supplies emulated intrinsics, to run this on any processor. */
#ifndef VNNI
#include <immintrin.h>
#define VNNI __attribute__((target("avx512f,avx512vnni")))
#endif

/* vpdpbusd multiplies unsigned by signed bytes. Flipping a weight's top bit adds 128 to it, so
 * every row comes out 128 * sum(x) too high, and starts that much below zero. */
VNNI void mrt_matvec_vnni(const int8_t *weights, const int8_t *x, size_t rows, size_t cols,
                          int32_t *sums)
{
    int32_t total = 0;
    for (size_t col = 0; col < cols; col++)
        total += x[col];
    const __m512i start = _mm512_set1_epi32(-128 * total);
    const __m512i top_bits = _mm512_set1_epi8(-128);

    for (size_t row = 0; row < rows; row += MRT_TILE_ROWS) {
        __m512i sum = start;
        for (size_t col = 0; col < cols; col += MRT_TILE_COLS, weights += MRT_TILE_BYTES) {
            int32_t four;
            memcpy(&four, x + col, sizeof four);
            const __m512i tile = _mm512_xor_si512(_mm512_loadu_si512(weights), top_bits);
            sum = _mm512_dpbusd_epi32(sum, tile, _mm512_set1_epi32(four));
        }
        _mm512_storeu_si512(sums + row, sum);
    }
}
#endif
