#include "trainer/models/retry.h"

#include "common/clock.h"

bool retry_is_allowed(const struct retry *retry, int64_t samples, int64_t now_ms)
{
    if (!retry->rest_ms)
        return true;
    return samples != retry->samples &&
           (4 * samples >= 5 * retry->samples || now_ms - retry->failed_ms >= retry->rest_ms);
}

void retry_note(struct retry *retry, bool ok, int64_t samples, int64_t now_ms)
{
    const int64_t rest_ms = retry->rest_ms ? 2 * retry->rest_ms : MINUTE_MS;
    *retry = ok ? (struct retry){0}
                : (struct retry){rest_ms < HOUR_MS ? rest_ms : HOUR_MS, now_ms, samples};
}
