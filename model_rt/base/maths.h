/* Elementary functions from +, -, *, / and square root alone. IEEE 754 fixes those, so with
 * -ffp-contract=off every target gets the same bits, which no two C libraries promise. */
#ifndef MODEL_RT_BASE_MATHS_H
#define MODEL_RT_BASE_MATHS_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* A missing reading. */
#define MRT_MISSING __builtin_nanf("")

/* Adding this to a small float leaves the nearest integer in the sum's low bits. */
#define MRT_ROUNDER 12582912.0F

static inline uint32_t mrt_bits(float x)
{
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

static inline float mrt_from_bits(uint32_t bits)
{
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

static inline float mrt_abs(float x)
{
    return __builtin_fabsf(x);
}

static inline bool mrt_known(float x)
{
    return mrt_abs(x) <= __FLT_MAX__;
}

static inline float mrt_sqrt(float x)
{
    return __builtin_sqrtf(x);
}

/* Both give b if a is NaN. */
static inline float mrt_max(float a, float b)
{
    return a > b ? a : b;
}

static inline float mrt_min(float a, float b)
{
    return a < b ? a : b;
}

/* The argument is clamped to +-60, which keeps products of the result clear of subnormals. */
static inline float mrt_exp(float x)
{
    x = mrt_min(mrt_max(x, -60.0F), 60.0F);
    const float rounded = x * 1.44269504F + MRT_ROUNDER;
    const float k = rounded - MRT_ROUNDER;
    const float r = x - k * 0.693359375F + k * 2.12194440e-4F; /* ln 2, in two pieces */
    float p = 1.0F / 720;
    p = p * r + 1.0F / 120;
    p = p * r + 1.0F / 24;
    p = p * r + 1.0F / 6;
    p = p * r + 0.5F;
    p = p * r + 1.0F;
    p = p * r + 1.0F;
    return p * mrt_from_bits((mrt_bits(rounded) + 127U) << 23);
}

/* For finite x >= 1. */
static inline float mrt_log(float x)
{
    const uint32_t exponent = (mrt_bits(x) - 0x3F3504F3U) >> 23; /* x = m * 2^exponent, m near 1 */
    const float m = mrt_from_bits(mrt_bits(x) - (exponent << 23));
    const float s = (m - 1.0F) / (m + 1.0F);
    const float s2 = s * s;
    const float series = ((s2 * (1.0F / 7) + 0.2F) * s2 + 1.0F / 3) * s2 + 1.0F;
    return 2.0F * s * series + (float)(int32_t)exponent * 0.693147181F;
}

/* The argument is clamped to +-1e12. */
static inline float mrt_asinh(float x)
{
    const float a = mrt_min(mrt_abs(x), 1e12F);
    return __builtin_copysignf(mrt_log(a + mrt_sqrt(a * a + 1.0F)), x);
}

static inline float mrt_sinh(float x)
{
    return 0.5F * (mrt_exp(x) - mrt_exp(-x));
}

#endif
