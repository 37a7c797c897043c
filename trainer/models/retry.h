/* When a training that failed is tried again. The same samples would give the same result. */
#ifndef TRAINER_MODELS_RETRY_H
#define TRAINER_MODELS_RETRY_H

#include <stdbool.h>
#include <stdint.h>

/* Of one group. Starts zeroed. Times are on the steady clock. */
struct retry {
    int64_t rest_ms; /* 0 unless the last training failed */
    int64_t failed_ms, samples;
};

/* Once the samples have grown by a quarter, or have changed at all and a rest has passed. The rest
 * doubles with each failure, from a minute to an hour. */
bool retry_is_allowed(const struct retry *retry, int64_t samples, int64_t now_ms);

/* `samples` are those that there were when the training began. */
void retry_note(struct retry *retry, bool ok, int64_t samples, int64_t now_ms);

#endif
