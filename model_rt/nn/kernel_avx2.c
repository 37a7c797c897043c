#include "model_rt/nn/kernel.h"

#ifdef __x86_64__
#include <immintrin.h>
#include <string.h>

#define AVX2 __attribute__((target("avx2")))

/* Four rows of a tile times four inputs: two partial sums a row. Widening to 16 bits first is
 * exact for every input; vpmaddubsw would saturate. */
AVX2 static inline __m256i add_quarter(__m256i sums, const int8_t *weights, __m256i x)
{
    const __m256i wide = _mm256_cvtepi8_epi16(_mm_loadu_si128((const void *)weights));
    return _mm256_add_epi32(sums, _mm256_madd_epi16(wide, x));
}

AVX2 static inline void store_eight(int32_t *sums, __m256i low, __m256i high)
{
    _mm256_storeu_si256((void *)sums, _mm256_permute4x64_epi64(_mm256_hadd_epi32(low, high), 0xD8));
}

AVX2 void mrt_matvec_avx2(const int8_t *weights, const int8_t *x, size_t rows, size_t cols,
                          int32_t *sums)
{
    int16_t wide[MRT_MAX_COLS];
    for (size_t col = 0; col < cols; col++)
        wide[col] = (int16_t)x[col];

    for (size_t row = 0; row < rows; row += MRT_TILE_ROWS) {
        __m256i a = _mm256_setzero_si256(), b = a, c = a, d = a;
        for (size_t col = 0; col < cols; col += MRT_TILE_COLS, weights += MRT_TILE_BYTES) {
            long long four;
            memcpy(&four, wide + col, sizeof four);
            const __m256i inputs = _mm256_set1_epi64x(four);
            a = add_quarter(a, weights, inputs);
            b = add_quarter(b, weights + 16, inputs);
            c = add_quarter(c, weights + 32, inputs);
            d = add_quarter(d, weights + 48, inputs);
        }
        store_eight(sums + row, a, b);
        store_eight(sums + row + 8, c, d);
    }
}
#endif
