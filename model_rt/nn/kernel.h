/* The int8 matrix-vector kernels. The plain one defines the answer; all give the same integers. */
#ifndef MODEL_RT_NN_KERNEL_H
#define MODEL_RT_NN_KERNEL_H

#include <stddef.h>
#include <stdint.h>

/* The Makefile gives the NEON kernels their own flags, so the rest runs on any processor. */
#if defined(__aarch64__) || (defined(__arm__) && __ARM_ARCH >= 7)
#define MRT_HAS_NEON
#endif

/* A matrix is stored in tiles of 16 rows by 4 columns, padded with zeros. One tile is one
 * 512-bit register, and no kernel needs a horizontal sum for each row. */
enum {
    MRT_TILE_ROWS = 16,
    MRT_TILE_COLS = 4,
    MRT_TILE_BYTES = MRT_TILE_ROWS * MRT_TILE_COLS,
    MRT_MAX_COLS = 512, /* so sums fit in 32 bits */
};

static inline size_t mrt_tile_index(size_t row, size_t col, size_t cols)
{
    return row / MRT_TILE_ROWS * MRT_TILE_ROWS * cols + col / MRT_TILE_COLS * MRT_TILE_BYTES +
           row % MRT_TILE_ROWS * MRT_TILE_COLS + col % MRT_TILE_COLS;
}

/* sums[rows] = weights[rows][cols] * x[cols]. Both sizes are whole tiles. */
typedef void mrt_matvec(const int8_t *weights, const int8_t *x, size_t rows, size_t cols,
                        int32_t *sums);

enum { MRT_CPU_AVX2 = 1, MRT_CPU_AVX512_VNNI = 2, MRT_CPU_NEON = 4, MRT_CPU_DOT_PRODUCT = 8 };

struct mrt_kernel {
    const char *name;
    uint32_t needs; /* MRT_CPU_ bits */
    mrt_matvec *matvec;
};

/* Fastest first. The last is the plain one, which needs nothing. */
extern const struct mrt_kernel mrt_kernels[];
extern const size_t mrt_kernel_count;

/* The MRT_CPU_ bits that this processor and its operating system support. */
uint32_t mrt_cpu_features(void);

const struct mrt_kernel *mrt_kernel_pick(uint32_t cpu);

mrt_matvec mrt_matvec_plain, mrt_matvec_avx2, mrt_matvec_vnni, mrt_matvec_neon, mrt_matvec_dotprod;

#endif
