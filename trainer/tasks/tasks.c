#include "trainer/tasks/tasks.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/log.h"
#include "trainer/util/alloc.h"
#include "trainer/util/shutdown.h"

enum { NAP_MS = 50 };

static void rest(const struct task *task)
{
    const int64_t back_off_ms = task->failures < 6 ? SECOND_MS << task->failures : MINUTE_MS;
    const int64_t rest_ms = back_off_ms > task->kind->every_ms ? back_off_ms : task->kind->every_ms;
    for (int64_t rested_ms = 0; !shutdown_requested() && rested_ms < rest_ms; rested_ms += NAP_MS)
        usleep(NAP_MS * 1000);
}

static void *repeat(void *context)
{
    struct task *task = context;
    struct complaint complaint = {0};
    for (; !shutdown_requested(); task->runs++) {
        struct error err;
        bool ok = task->kind->run(task, clock_now(), &err);
        ok &= sql_check(&task->store.sql, &err);
        task->failures = ok ? 0 : task->failures + 1;
        if (ok)
            log_withdraw(&complaint);
        else if (!shutdown_requested())
            log_complain(&complaint, &err);
        rest(task);
    }
    return NULL;
}

static bool start(struct task *task, const struct task_kind *kind, const struct settings *settings,
                  struct error *err)
{
    task->kind = kind;
    task->settings = settings;
    task->state = must_alloc(1, kind->state_bytes);
    if (!store_open(&task->store, settings->dir, err))
        return false;
    task->started = pthread_create(&task->thread, NULL, repeat, task) == 0;
    return task->started || FAIL(err, "raise the limit on threads", "cannot start a thread");
}

bool tasks_start(struct tasks *tasks, const struct settings *settings, struct error *err)
{
    size_t kinds = 0;
    while (task_kinds[kinds])
        kinds++;
    NEW(tasks->all, kinds);
    curl_global_init(CURL_GLOBAL_DEFAULT);
    for (size_t i = 0; i < kinds; i++) {
        const struct task_kind *kind = task_kinds[i];
        if ((!kind->is_wanted || kind->is_wanted(settings)) &&
            !start(&tasks->all[tasks->count++], kind, settings, err))
            return false;
    }
    return true;
}

void tasks_stop(struct tasks *tasks)
{
    shutdown_request();
    for (size_t i = 0; i < tasks->count; i++) {
        struct task *task = &tasks->all[i];
        if (task->started)
            pthread_join(task->thread, NULL);
        if (task->kind->finish)
            task->kind->finish(task);
        store_close(&task->store);
        free(task->state);
    }
    free(tasks->all);
    curl_global_cleanup();
}
