/* A symmetric matrix is kept as its lower triangle, packed column after column. */
#ifndef MODEL_RT_BASE_TRIANGLE_H
#define MODEL_RT_BASE_TRIANGLE_H

#include <stddef.h>

static inline size_t mrt_triangle(size_t n)
{
    return n * (n + 1) / 2;
}

/* Where column i starts, with its diagonal element. */
static inline size_t mrt_diagonal(size_t n, size_t i)
{
    return mrt_triangle(n) - mrt_triangle(n - i);
}

#endif
