#include "trainer/tasks/tasks.h"

#include <curl/curl.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/log.h"
#include "trainer/http/answer.h"
#include "trainer/http/deadlines.h"

enum { MOST_CHORES = 10, NAP_MS = 50 };

static struct chore chores[MOST_CHORES];
static _Atomic bool stopping;

bool chores_are_stopping(void)
{
    return stopping;
}

bool chore_deadlines(struct chore *chore, struct fault *why)
{
    (void)chore, (void)why;
    traffic.connections = deadlines_enforce();
    return true;
}

static void *repeat(void *context)
{
    struct chore *chore = context;
    struct complaint complaint = {0};
    while (!stopping) {
        struct fault why;
        bool ok = chore->run(chore, &why);
        ok &= sql_check(&chore->store.sql, &why);
        chore->failures = ok ? 0 : chore->failures + 1;
        if (ok)
            log_withdraw(&complaint);
        else if (!stopping)
            log_complain(&complaint, &why);
        const int64_t rest_ms = chore->failures < 6 ? SECOND_MS << chore->failures : MINUTE_MS;
        for (int64_t rested_ms = 0; !stopping && rested_ms < rest_ms; rested_ms += NAP_MS)
            usleep(NAP_MS * 1000);
    }
    return NULL;
}

bool chores_start(const struct settings *s, struct fault *why)
{
    chore_work *const wanted[MOST_CHORES] = {chore_roll_call,
                                             chore_deadlines,
                                             chore_retention,
                                             chore_rollout,
                                             chore_compare,
                                             chore_forecast,
                                             s->drain ? chore_drain : NULL,
                                             s->alertmanager ? chore_alertmanager : NULL,
                                             s->webhook ? chore_webhook : NULL,
                                             s->alert_command ? chore_command : NULL};
    curl_global_init(CURL_GLOBAL_DEFAULT);
    for (size_t i = 0; i < MOST_CHORES; i++) {
        struct chore *chore = &chores[i];
        chore->run = wanted[i];
        chore->settings = s;
        if (chore->run && !store_open(&chore->store, s->dir, why))
            return false;
        if (chore->run &&
            !(chore->started = pthread_create(&chore->thread, NULL, repeat, chore) == 0))
            return FAIL(why, "raise the limit on threads", "cannot start a thread");
    }
    return true;
}

void chores_stop(void)
{
    stopping = true;
    for (struct chore *chore = chores; chore < chores + MOST_CHORES; chore++) {
        if (chore->started)
            pthread_join(chore->thread, NULL);
        if (chore->run == chore_compare)
            chore_compare_end(chore);
        store_close(&chore->store);
    }
    curl_global_cleanup();
}
