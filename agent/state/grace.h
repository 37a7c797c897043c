/* The time after a boot in which drivers load, links train and mounts arrive. Until it is over, a
 * device that this boot has not yet seen is waited for, and not judged. Any thread may call these.
 * No other lock is taken under its own. */
#ifndef AGENT_STATE_GRACE_H
#define AGENT_STATE_GRACE_H

#include <pthread.h>

#include "agent/state/finding.h"
#include "common/clock.h"

#define GRACE_DEFAULT_MS (5 * MINUTE_MS)

enum { GRACE_MOST_AWAITED = 64, GRACE_LIST_CHARS = 200 };

struct grace {
    int64_t until_ms; /* on the steady clock; set before there are threads */
    pthread_mutex_t lock;
    size_t count;
    struct awaited {
        enum rule rule;
        uint32_t code;
        char device[FINDING_DEVICE_CHARS];
    } * awaited;
};

void grace_init(struct grace *grace);
void grace_free(struct grace *grace);

/* Notes that a rule waits for a device, or that it no longer does. */
void grace_await(struct grace *grace, enum rule rule, uint32_t code, const char *device);
void grace_arrive(struct grace *grace, enum rule rule, uint32_t code, const char *device);

/* The devices that are waited for, with commas between; empty once the grace is over. */
void grace_list(struct grace *grace, int64_t now_ms, char list[GRACE_LIST_CHARS]);

#endif
