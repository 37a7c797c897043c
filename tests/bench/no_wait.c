/* Stands in for agent/loop/ticker.c, so that a million ticks pass in minutes. Their times are
 * simulated, and end near the present. */
#include "agent/loop/ticker.h"
#include "common/signals.h"

bool ticker_wait(struct ticker *ticker)
{
    if (!ticker->time_ms)
        ticker->time_ms = clock_wall_ms() - 30 * DAY_MS;
    ticker->time_ms += ticker->interval_ms;
    ticker->steady_ns = clock_ns(CLOCK_MONOTONIC);
    return !signals_wait(0);
}
