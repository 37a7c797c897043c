#include "agent/loop/ticker.h"

#include "agent/system/watchdog.h"
#include "common/signals.h"

#define LONGEST_SLEEP_NS (5 * SECOND_MS * 1000000)

bool ticker_wait(struct ticker *ticker)
{
    const int64_t interval_ns = ticker->interval_ms * 1000000;
    int64_t now = clock_ns(CLOCK_REALTIME);
    const int64_t due = (now / interval_ns + 1) * interval_ns;
    do {
        const int64_t feed_ns = watchdog_feed();
        const int64_t longest = feed_ns < LONGEST_SLEEP_NS ? feed_ns : LONGEST_SLEEP_NS;
        if (signals_wait(due - now < longest ? due - now : longest) || ticker->stopped)
            return false;
        now = clock_ns(CLOCK_REALTIME);
    } while (now < due && due - now <= interval_ns); /* further off, the clock was set back */

    /* The lesser of what the two clocks say: a step of the wall clock misses nothing. */
    const int64_t time_ms = now / interval_ns * ticker->interval_ms;
    const int64_t steady_ns = clock_ns(CLOCK_MONOTONIC);
    const int64_t by_wall = (time_ms - ticker->time_ms) / ticker->interval_ms;
    const int64_t by_steady = (steady_ns - ticker->steady_ns + interval_ns / 2) / interval_ns;
    const int64_t passed = by_wall < by_steady ? by_wall : by_steady;
    if (ticker->steady_ns && passed > 1)
        ticker->missed += (uint64_t)passed - 1;
    ticker->time_ms = time_ms;
    ticker->steady_ns = steady_ns;
    return true;
}
