/* Prints a hash of what each kernel that this processor has makes of the same random matrices, the
 * extremes among them. It needs no test library, so it runs on every target. */
#include <inttypes.h>
#include <stdio.h>

#include "common/hash.h"
#include "model_rt/nn/kernel.h"
#include "trainer/util/random.h"

enum { TRIALS = 300, MOST_ROWS = 10 * MRT_TILE_ROWS };

static void fill(struct random *random, int8_t *bytes, size_t size, size_t kind)
{
    for (size_t i = 0; i < size; i++)
        bytes[i] = (int8_t)(kind == 0   ? -128
                            : kind == 1 ? 127
                                        : (int)(random_bits(random) >> 56) - 128);
}

int main(void)
{
    static int8_t weights[MOST_ROWS * MRT_MAX_COLS], x[MRT_MAX_COLS];
    for (const struct mrt_kernel *k = mrt_kernels; k < mrt_kernels + mrt_kernel_count; k++) {
        struct random random = {1};
        uint64_t hashes[TRIALS];
        if (k->needs & ~mrt_cpu_features())
            continue;
        for (size_t trial = 0; trial < TRIALS; trial++) {
            const size_t rows = MRT_TILE_ROWS * (1 + trial % 10);
            const size_t cols = MRT_MAX_COLS - MRT_TILE_COLS * (trial % 128);
            int32_t sums[MOST_ROWS];
            fill(&random, weights, rows * cols, trial % 7);
            fill(&random, x, cols, trial % 5);
            k->matvec(weights, x, rows, cols, sums);
            hashes[trial] = hash_fnv1a(sums, rows * sizeof *sums);
        }
        printf("%s %016" PRIx64 "\n", k->name, hash_fnv1a(hashes, sizeof hashes));
    }
    return 0;
}
