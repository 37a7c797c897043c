#include "scan.h"

#include <math.h>
#include <string.h>

/* A tensor is far larger than the caches, and one core reads memory fastest from several places. */
enum { STREAMS = 4 };

#define KERNEL(name, bits, vector_bytes, attributes)                                               \
    attributes static int##bits##_t name##_top##bits(const void *values, size_t count)             \
    {                                                                                              \
        typedef int##bits##_t word;                                                                \
        typedef word vector __attribute__((vector_size(vector_bytes)));                            \
        enum { LANES = sizeof(vector) / sizeof(word) };                                            \
        const char *bytes = values;                                                                \
        const size_t share = count / LANES / STREAMS;                                              \
        vector tops[STREAMS] = {{0}};                                                              \
        for (size_t i = 0; i < share; i++) {                                                       \
            _Pragma("GCC unroll 4") for (size_t s = 0; s < STREAMS; s++)                           \
            {                                                                                      \
                vector next;                                                                       \
                memcpy(&next, bytes + (s * share + i) * sizeof next, sizeof next);                 \
                next &= INT##bits##_MAX;                                                           \
                const vector greater = next > tops[s];                                             \
                tops[s] = (next & greater) | (tops[s] & ~greater);                                 \
            }                                                                                      \
        }                                                                                          \
        word top = 0, next;                                                                        \
        for (size_t s = 0; s < STREAMS; s++)                                                       \
            for (size_t lane = 0; lane < LANES; lane++)                                            \
                if (tops[s][lane] > top)                                                           \
                    top = tops[s][lane];                                                           \
        for (size_t i = share * STREAMS * LANES; i < count; i++) {                                 \
            memcpy(&next, bytes + i * sizeof next, sizeof next);                                   \
            next &= INT##bits##_MAX;                                                               \
            if (next > top)                                                                        \
                top = next;                                                                        \
        }                                                                                          \
        return top;                                                                                \
    }

#define KERNELS(name, vector_bytes, attributes)                                                    \
    KERNEL(name, 16, vector_bytes, attributes)                                                     \
    KERNEL(name, 32, vector_bytes, attributes)                                                     \
    KERNEL(name, 64, vector_bytes, attributes)

#ifdef __x86_64__
KERNELS(avx2, 32, __attribute__((target("avx2"))))

static bool has_avx2(void)
{
    return __builtin_cpu_supports("avx2");
}
#endif

/* SSE2, NEON or VSX, as the target has. */
KERNELS(vector, 16, )

static bool always(void)
{
    return true;
}

const struct picket_guard_kernel picket_guard_kernels[] = {
#ifdef __x86_64__
    {"avx2", has_avx2, avx2_top16, avx2_top32, avx2_top64},
#endif
    {"vector", always, vector_top16, vector_top32, vector_top64},
    {0},
};

static double from_single(int32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static double from_half(int32_t bits)
{
    const int32_t exponent = bits >> 10, fraction = bits & 0x3ff;
    if (exponent == 31)
        return fraction ? NAN : INFINITY;
    return exponent ? from_single((bits << 13) + ((127 - 15) << 23)) : fraction * 0x1p-24;
}

double picket_guard_peak(const void *values, size_t count, enum picket_guard_type type)
{
    const struct picket_guard_kernel *kernel = picket_guard_kernels;
    while (!kernel->runs_here())
        kernel++;
    switch (type) {
    case PICKET_GUARD_F32:
        return from_single(kernel->top32(values, count));
    case PICKET_GUARD_F16:
        return from_half(kernel->top16(values, count));
    case PICKET_GUARD_BF16:
        return from_single(kernel->top16(values, count) << 16);
    case PICKET_GUARD_F64: {
        const int64_t bits = kernel->top64(values, count);
        double value;
        memcpy(&value, &bits, sizeof value);
        return value;
    }
    }
    return NAN;
}
