#include "model_rt/nn/kernel.h"

#ifdef __x86_64__
#include <cpuid.h>
#elif defined(MRT_HAS_NEON)
#include <sys/auxv.h>
#endif

void mrt_matvec_plain(const int8_t *weights, const int8_t *x, size_t rows, size_t cols,
                      int32_t *sums)
{
    for (size_t row = 0; row < rows; row++) {
        const int8_t *w = weights + mrt_tile_index(row, 0, cols);
        int32_t sum = 0;
        for (size_t col = 0; col < cols; col += MRT_TILE_COLS, w += MRT_TILE_BYTES)
            for (size_t i = 0; i < MRT_TILE_COLS; i++)
                sum += w[i] * x[col + i];
        sums[row] = sum;
    }
}

const struct mrt_kernel mrt_kernels[] = {
#ifdef __x86_64__
    {"avx512vnni", MRT_CPU_AVX512_VNNI, mrt_matvec_vnni},
    {"avx2", MRT_CPU_AVX2, mrt_matvec_avx2},
#endif
#ifdef __aarch64__
    {"neon_dotprod", MRT_CPU_NEON | MRT_CPU_DOT_PRODUCT, mrt_matvec_dotprod},
#endif
#ifdef MRT_HAS_NEON
    {"neon", MRT_CPU_NEON, mrt_matvec_neon},
#endif
    {"plain", 0, mrt_matvec_plain},
};
const size_t mrt_kernel_count = sizeof mrt_kernels / sizeof *mrt_kernels;

uint32_t mrt_cpu_features(void)
{
    uint32_t features = 0;
#ifdef __x86_64__
    enum { SAVES_YMM = 0x06, SAVES_ZMM = 0xE6 };
    unsigned a, b, c, d;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE))
        return 0;
    unsigned saved; /* the registers that the operating system keeps across a switch */
    __asm__("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    if (!__get_cpuid_count(7, 0, &a, &b, &c, &d))
        return 0;
    if ((saved & SAVES_YMM) == SAVES_YMM && (b & bit_AVX2))
        features |= MRT_CPU_AVX2;
    if ((saved & SAVES_ZMM) == SAVES_ZMM && (b & bit_AVX512F) && (c & bit_AVX512VNNI))
        features |= MRT_CPU_AVX512_VNNI;
#elif defined(__aarch64__)
    features |= getauxval(AT_HWCAP) & HWCAP_ASIMD ? MRT_CPU_NEON : 0;
    features |= getauxval(AT_HWCAP) & HWCAP_ASIMDDP ? MRT_CPU_DOT_PRODUCT : 0;
#elif defined(MRT_HAS_NEON)
    features |= getauxval(AT_HWCAP) & HWCAP_ARM_NEON ? MRT_CPU_NEON : 0;
#endif
    return features;
}

const struct mrt_kernel *mrt_kernel_pick(uint32_t cpu)
{
    const struct mrt_kernel *kernel = mrt_kernels;
    while (kernel->needs & ~cpu)
        kernel++;
    return kernel;
}
