/* Runs what `picket serve` does over and over, beside taking reports. */
#ifndef TRAINER_TASKS_TASKS_H
#define TRAINER_TASKS_TASKS_H

#include "trainer/tasks/task.h"

/* Starts zeroed. */
struct tasks {
    struct task *all;
    size_t count;
};

/* Call tasks_stop afterwards, also after a failure. */
bool tasks_start(struct tasks *tasks, const struct settings *settings, struct error *err);

/* After a reload: starts those that are now wanted. One that no longer is lies idle by itself. */
bool tasks_follow_settings(struct tasks *tasks, struct error *err);

void tasks_stop(struct tasks *tasks);

#endif
