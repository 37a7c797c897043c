#include "agent/state/drill.h"

#include <string.h>

void drill_init(struct drill *drill)
{
    *drill = (struct drill){.lock = PTHREAD_MUTEX_INITIALIZER, .samples_since = UINT32_MAX};
}

void drill_set_order(struct drill *drill, struct drill_order order)
{
    pthread_mutex_lock(&drill->lock);
    drill->order = order;
    pthread_mutex_unlock(&drill->lock);
}

struct drill_order drill_get_order(struct drill *drill)
{
    pthread_mutex_lock(&drill->lock);
    const struct drill_order order = drill->order;
    pthread_mutex_unlock(&drill->lock);
    return order;
}

bool drill_follow(struct drill *drill, int64_t steady_ms)
{
    const struct drill_order order = drill_get_order(drill);
    const bool was_running = drill->running;
    drill->running = steady_ms < order.until_ms;
    const uint32_t job = drill->running ? order.job : 0;
    drill->job_age++;
    if (job != drill->job) {
        drill->job = job;
        drill->job_age = 0;
        memset(drill->job_use, 0, sizeof drill->job_use);
    }
    drill->samples_since = drill->running ? 0 : drill->samples_since + 1;
    return drill->running != was_running;
}

/* Real jobs hash to odd numbers, so an even one cannot collide with them. */
uint32_t drill_job_key(const struct drill *drill, uint32_t real_key)
{
    return drill->job ? 2 * drill->job : real_key;
}
