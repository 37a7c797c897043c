/* Time, in milliseconds. */
#ifndef COMMON_CLOCK_H
#define COMMON_CLOCK_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define SECOND_MS INT64_C(1000)
#define MINUTE_MS (60 * SECOND_MS)
#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)

static inline int64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline int64_t clock_wall_ms(void)
{
    return clock_ns(CLOCK_REALTIME) / 1000000;
}

/* Never steps. */
static inline int64_t clock_steady_ms(void)
{
    return clock_ns(CLOCK_MONOTONIC) / 1000000;
}

/* One moment on both clocks. Code that decides takes the time as an argument, so that a test or a
 * simulation can own the clock. */
struct instant {
    int64_t wall_ms, steady_ms;
};

static inline struct instant clock_now(void)
{
    return (struct instant){clock_wall_ms(), clock_steady_ms()};
}

static inline struct timespec clock_timespec(int64_t ns)
{
    return (struct timespec){.tv_sec = (time_t)(ns / 1000000000), .tv_nsec = ns % 1000000000};
}

/* From 1970 to the end of 9999. */
static inline bool clock_is_plausible(int64_t unix_ms)
{
    return unix_ms >= 0 && unix_ms < INT64_C(253402300800000);
}

#endif
