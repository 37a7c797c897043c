#include "tests/support/unit.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "guard/lib/scan.h"

/* The buffer is misaligned and exactly as long as needed, so that the sanitizers see any slip. */
static void find_at(const struct picket_guard_kernel *kernel, size_t width, size_t count, size_t at)
{
    uint8_t *buffer = malloc(1 + width * count), *values = buffer + 1;
    memset(values, 0x11, width * count);
    values[width * at + width - 1] = 0xF2; /* the sign, and the greatest exponent here */
    const int64_t top = width == 2   ? kernel->top16(values, count)
                        : width == 4 ? kernel->top32(values, count)
                                     : kernel->top64(values, count);
    assert_int_equal(top, INT64_C(0x7211111111111111) >> (64 - 8 * width));
    free(buffer);
}

TEST(every_kernel_finds_the_peak_in_every_place)
{
    static const size_t counts[] = {1, 3, 15, 16, 17, 63, 64, 65, 130, 333};
    for (const struct picket_guard_kernel *kernel = picket_guard_kernels; kernel->name; kernel++)
        for (size_t width = 2; kernel->runs_here() && width <= 8; width *= 2)
            for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
                for (size_t at = 0; at < counts[i]; at++)
                    find_at(kernel, width, counts[i], at);
}

TEST(every_half_is_decoded)
{
    for (int bits = 0; bits <= UINT16_MAX; bits++) {
        const int exponent = bits >> 10 & 31, fraction = bits & 1023;
        const double peak = picket_guard_peak(&(uint16_t){(uint16_t)bits}, 1, PICKET_GUARD_F16);
        if (exponent == 31)
            assert_true(fraction ? isnan(peak) : isinf(peak));
        else
            assert_near(peak,
                        exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24), 0);
    }
}

TEST(a_nan_outranks_infinity)
{
    assert_true(isnan(picket_guard_peak((float[]){INFINITY, -NAN, 1}, 3, PICKET_GUARD_F32)));
    assert_true(isnan(picket_guard_peak((double[]){NAN, -INFINITY}, 2, PICKET_GUARD_F64)));
    assert_near(picket_guard_peak((uint16_t[]){0x3F80, 0xC040}, 2, PICKET_GUARD_BF16), 3, 0);
    assert_near(picket_guard_peak(NULL, 0, PICKET_GUARD_F32), 0, 0);
}

static void *share(void *scan)
{
    picket_guard_share(scan);
    return NULL;
}

TEST(two_threads_share_a_scan)
{
    enum { COUNT = 1000003 };
    float *large = calloc(COUNT, sizeof *large);
    large[5] = 2;
    large[COUNT - 1] = -3;
    struct picket_guard_tensor tensors[] = {
        {large, COUNT}, {NULL, 0}, {(double[]){1, NAN}, 2, PICKET_GUARD_F64}, {large, COUNT - 1}};
    struct picket_guard_scan scan = {tensors, 4};
    pthread_t other;
    assert_int_equal(pthread_create(&other, NULL, share, &scan), 0);
    share(&scan);
    pthread_join(other, NULL);
    free(large);
    assert_true(tensors[0].peak == 3 && tensors[1].peak == 0 && isnan(tensors[2].peak) &&
                tensors[3].peak == 2);
}

TEST(the_bounds_are_the_papers)
{
    assert_near(picket_guard_moment_bound(64 * 100, 64), 25, 1e-12);
    assert_near(picket_guard_momentum_bound(64 * 100, 64, 0.9), 250, 1e-9);
    assert_near(picket_guard_variance_bound(100, 3, 0.1, 0.9, 0.999), 8, 1e-9);
    assert_true(picket_guard_variance_bound(1e4, 1000, 1, 0, 0) < 1e12);
}

TEST(a_report_is_one_datagram_and_never_blocks)
{
    char dir[] = "/tmp/picket-guard.XXXXXX", text[512] = "";
    const struct picket_guard_event event = {
        PICKET_GUARD_RECOVERED, 7, 1, "a job", NULL, "x was 3"};
    struct sockaddr_un address = {AF_UNIX};
    assert_non_null(mkdtemp(dir));
    assert_int_equal(picket_guard_report(dir, &event), -ENOENT);
    snprintf(address.sun_path, sizeof address.sun_path, "%s/guard", dir);
    const int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
    assert_int_equal(bind(fd, &address, sizeof address), 0);
    int result;
    while ((result = picket_guard_report(dir, &event)) == 0) {
    }
    assert_int_equal(result, -EAGAIN);
    assert_true(recv(fd, text, sizeof text - 1, 0) > 0);
    assert_string_equal(text, "picket-guard 1 recovered 7 1 a_job - x was 3");
    close(fd);
    unlink(address.sun_path);
    rmdir(dir);
}

RUN_TESTS(CASE(every_kernel_finds_the_peak_in_every_place), CASE(every_half_is_decoded),
          CASE(a_nan_outranks_infinity), CASE(two_threads_share_a_scan),
          CASE(the_bounds_are_the_papers), CASE(a_report_is_one_datagram_and_never_blocks))
