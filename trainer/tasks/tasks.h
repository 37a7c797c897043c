/* What `picket serve` does over and over beside taking reports. Each chore has its own thread and
 * its own connection, so one that waits holds up no other. */
#ifndef TRAINER_TASKS_TASKS_H
#define TRAINER_TASKS_TASKS_H

#include <pthread.h>

#include "trainer/settings.h"
#include "trainer/store/store.h"

struct chore {
    /* Runs each second. After a failure, which is logged, it rests longer each time. */
    bool (*run)(struct chore *chore, struct fault *why);
    const struct settings *settings;
    struct store store;
    pthread_t thread;
    bool started;
    unsigned failures; /* in a row */
    int64_t last_ms;   /* the chore's own, as is this: */
    void *state;
};

typedef bool chore_work(struct chore *chore, struct fault *why);

/* Silent nodes, twins and the end of silences; slow clients; retention; canaries; and Slurm. */
chore_work chore_roll_call, chore_deadlines, chore_retention, chore_rollout, chore_drain;

/* Stragglers, hung jobs and shared services. The second frees its state. */
chore_work chore_compare;
void chore_compare_end(struct chore *chore);

chore_work chore_forecast, chore_alertmanager, chore_webhook, chore_command;

/* Call chores_stop afterwards, also after a failure. */
bool chores_start(const struct settings *settings, struct fault *why);
void chores_stop(void);

/* For one that takes long. */
bool chores_are_stopping(void);

#endif
