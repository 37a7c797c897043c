/* Tells errors that come fast from those that merely add up: a bucket that leaks. */
#ifndef AGENT_RULES_TREND_H
#define AGENT_RULES_TREND_H

#include <stdbool.h>
#include <stdint.h>

/* `level` starts at 0, and falls by `limit` in an hour. True if `more` has filled it. */
static inline bool trend_fills(float *level, uint64_t more, float limit, double seconds)
{
    const float left = *level - limit * (float)seconds / 3600;
    *level = (left > 0 ? left : 0) + (float)more;
    const bool full = more && *level > limit - 1;
    *level = *level < limit ? *level : limit;
    return full;
}

#endif
