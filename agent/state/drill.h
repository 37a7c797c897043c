/* All that the agent knows of a drill. While one runs, what is found is marked as the drill's, and
 * nothing is learned or sent for training. docs/drills.md has the rules. */
#ifndef AGENT_STATE_DRILL_H
#define AGENT_STATE_DRILL_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "proto/catalogue.h"

enum { DRILL_JOBS = 256 };

struct drill_order {
    int64_t until_ms; /* on the steady clock; 0 for no drill */
    uint32_t job;     /* the number of the drill's own job, below DRILL_JOBS; 0 for none */
};

struct drill {
    pthread_mutex_t lock;
    struct drill_order order;

    /* The rest belongs to the tick. */
    bool running;
    uint32_t job;
    uint64_t job_age;               /* in samples */
    float job_use[CATALOGUE_COUNT]; /* of each kind of overhead, by that job */
    uint64_t samples_since;         /* the last one that a drill touched */
    bool spoiled_warm_up;           /* the detector warmed up during it, and must do so again */
};

void drill_init(struct drill *drill);

/* Any thread may call these two. */
void drill_set_order(struct drill *drill, struct drill_order order);
struct drill_order drill_get_order(struct drill *drill);

/* Once a tick. Returns whether a drill has begun or ended. */
bool drill_follow(struct drill *drill, int64_t steady_ms);

/* The key that the detector knows the present job by: the drill's own job, or else `real_key`. */
uint32_t drill_job_key(const struct drill *drill, uint32_t real_key);

#endif
