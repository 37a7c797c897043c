/* Matrix products on OpenBLAS, and the two vector loops that the operations share. */
#ifndef TRAINER_NN_BLAS_H
#define TRAINER_NN_BLAS_H

#include <cblas.h>
#include <stdbool.h>

#include "trainer/nn/tape.h"

/* A matrix whose rows lie `stride` apart, used as it is or transposed. */
struct operand {
    const real *values;
    size_t stride;
    bool transposed;
};

/* c[rows][cols] = keep * c + scale * a[rows][inner] * b[inner][cols] */
static inline void gemm(size_t rows, size_t cols, size_t inner, real scale, struct operand a,
                        struct operand b, real keep, real *c, size_t stride)
{
    if (rows && cols && inner)
        _Generic(scale, float
                 : cblas_sgemm, double
                 : cblas_dgemm)(CblasRowMajor, a.transposed ? CblasTrans : CblasNoTrans,
                                b.transposed ? CblasTrans : CblasNoTrans, (int)rows, (int)cols,
                                (int)inner, scale, a.values, (int)a.stride, b.values, (int)b.stride,
                                keep, c, (int)stride);
}

static inline void add_scaled(real *restrict y, const real *restrict x, real scale, size_t n)
{
    for (size_t i = 0; i < n; i++)
        y[i] += scale * x[i];
}

/* Eight running sums, which the compiler may keep in vectors without reordering anything. */
static inline real dot(const real *a, const real *b, size_t n)
{
    real sums[8] = {0}, total = 0;
    size_t i = 0;
    for (; i + 8 <= n; i += 8)
        for (size_t k = 0; k < 8; k++)
            sums[k] += a[i + k] * b[i + k];
    for (; i < n; i++)
        total += a[i] * b[i];
    for (size_t k = 0; k < 8; k++)
        total += sums[k];
    return total;
}

#endif
