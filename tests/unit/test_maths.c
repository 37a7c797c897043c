#include "tests/support/unit.h"

#include "model_rt/base/maths.h"
#include "model_rt/detect/whiten.h"
#include "model_rt/format/part.h"

TEST(exp_and_asinh_agree_with_the_c_library)
{
    for (int i = -5900; i <= 5900; i++) {
        const float x = (float)i / 100;
        assert_near(mrt_exp(x) / exp((double)x), 1, 1e-6);
        const float wide = sinhf(x / 3);
        assert_near(mrt_asinh(wide), asinh((double)wide), 4e-6);
    }
    assert_true(mrt_asinh(0) == 0);
    assert_true(mrt_known(mrt_asinh(INFINITY)) && mrt_known(mrt_exp(INFINITY)));
    assert_false(mrt_known(MRT_MISSING) || mrt_known(-INFINITY));
}

TEST(the_checksum_is_crc32)
{
    assert_int_equal(mrt_crc32("123456789", 9), 0xCBF43926);
}

static float distance(const float *cov, size_t n, const float *deviation)
{
    _Alignas(16) uint8_t memory[1024] = {0};
    struct mrt_whitener whitener;
    mrt_whitener_lay_out(&whitener, n, 1e-6F, (const float[3]){0}, &(struct mrt_arena){memory, 0});
    mrt_whitener_reset(&whitener, cov);
    return mrt_whitener_distance(&whitener, deviation, UINT32_MAX);
}

TEST(whitening_gives_the_mahalanobis_distance)
{
    /* The inverse of this covariance is [[3, -2, 1], [-2, 4, -2], [1, -2, 3]] / 4. */
    const float cov[] = {2, 1, 0, 2, 1, 2};
    assert_near(distance(cov, 3, (float[]){1, 1, 1}), 1, 1e-5);
    assert_near(distance(cov, 3, (float[]){1, -1, 1}), 5, 1e-5);
}

TEST(a_missing_metric_is_left_out_and_not_taken_for_zero)
{
    const float twins[] = {1, 0.99F, 1};
    assert_near(distance(twins, 2, (float[]){NAN, 2}), 4, 1e-4);
    assert_near(distance(twins, 2, (float[]){2, NAN}), 4, 1e-4);
    assert_true(distance(twins, 2, (float[]){2, 0}) > 100);
}

RUN_TESTS(CASE(exp_and_asinh_agree_with_the_c_library), CASE(the_checksum_is_crc32),
          CASE(whitening_gives_the_mahalanobis_distance),
          CASE(a_missing_metric_is_left_out_and_not_taken_for_zero))
