#include "trainer/tasks/tasks.h"

#include <curl/curl.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/log.h"
#include "trainer/http/answer.h"
#include "trainer/http/deadlines.h"

enum { MOST_TASKS = 10, NAP_MS = 50 };

static struct task tasks[MOST_TASKS];
static _Atomic bool stopping;

bool tasks_are_stopping(void)
{
    return stopping;
}

bool task_deadlines(struct task *task, struct error *err)
{
    (void)task, (void)err;
    traffic.connections = deadlines_enforce();
    return true;
}

static void *repeat(void *context)
{
    struct task *task = context;
    struct complaint complaint = {0};
    while (!stopping) {
        struct error err;
        bool ok = task->run(task, &err);
        ok &= sql_check(&task->store.sql, &err);
        task->failures = ok ? 0 : task->failures + 1;
        if (ok)
            log_withdraw(&complaint);
        else if (!stopping)
            log_complain(&complaint, &err);
        const int64_t rest_ms = task->failures < 6 ? SECOND_MS << task->failures : MINUTE_MS;
        for (int64_t rested_ms = 0; !stopping && rested_ms < rest_ms; rested_ms += NAP_MS)
            usleep(NAP_MS * 1000);
    }
    return NULL;
}

bool tasks_start(const struct settings *s, struct error *err)
{
    task_work *const wanted[MOST_TASKS] = {task_roll_call,
                                           task_deadlines,
                                           task_retention,
                                           task_rollout,
                                           task_compare,
                                           task_forecast,
                                           s->drain ? task_drain : NULL,
                                           s->alertmanager ? task_alertmanager : NULL,
                                           s->webhook ? task_webhook : NULL,
                                           s->alert_command ? task_command : NULL};
    curl_global_init(CURL_GLOBAL_DEFAULT);
    for (size_t i = 0; i < MOST_TASKS; i++) {
        struct task *task = &tasks[i];
        task->run = wanted[i];
        task->settings = s;
        if (task->run && !store_open(&task->store, s->dir, err))
            return false;
        if (task->run && !(task->started = pthread_create(&task->thread, NULL, repeat, task) == 0))
            return FAIL(err, "raise the limit on threads", "cannot start a thread");
    }
    return true;
}

void tasks_stop(void)
{
    stopping = true;
    for (struct task *task = tasks; task < tasks + MOST_TASKS; task++) {
        if (task->started)
            pthread_join(task->thread, NULL);
        if (task->run == task_compare)
            task_compare_end(task);
        store_close(&task->store);
    }
    curl_global_cleanup();
}
