/* What `picket serve` does over and over beside taking reports. Each chore has its own thread and
 * its own connection, so one that waits holds up no other. */
#ifndef TRAINER_TASKS_TASKS_H
#define TRAINER_TASKS_TASKS_H

#include <pthread.h>

#include "trainer/settings.h"
#include "trainer/store/store.h"

struct task {
    /* Runs each second. After a failure, which is logged, it rests longer each time. */
    bool (*run)(struct task *task, struct error *err);
    const struct settings *settings;
    struct store store;
    pthread_t thread;
    bool started;
    unsigned failures; /* in a row */
    int64_t last_ms;   /* the chore's own, as is this: */
    void *state;
};

typedef bool task_work(struct task *task, struct error *err);

/* Silent nodes, twins and the end of silences; slow clients; retention; canaries; and Slurm. */
task_work task_roll_call, task_deadlines, task_retention, task_rollout, task_drain;

/* Stragglers, hung jobs and shared services. The second frees its state. */
task_work task_compare;
void task_compare_end(struct task *task);

task_work task_forecast, task_alertmanager, task_webhook, task_command;

/* Call tasks_stop afterwards, also after a failure. */
bool tasks_start(const struct settings *settings, struct error *err);
void tasks_stop(void);

/* For one that takes long. */
bool tasks_are_stopping(void);

#endif
