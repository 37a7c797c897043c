#include "trainer/models/canaries.h"

#include <stdio.h>

#include "common/log.h"
#include "trainer/store/trials.h"

enum { MOST_AT_A_TIME = 16 };

/* A trial that half the canaries have not ended after this many times its length has failed. */
enum { PATIENCE = 3 };

static void withdraw(struct sql *sql, const struct trial *trial, const char *failure)
{
    trial_end(sql, trial, failure);
    log_line("warning: withdrew model version %lld: %s", (long long)trial->version, failure);
}

static void skip(struct sql *sql, const struct trial *trial)
{
    trial_end(sql, trial, NULL);
    log_line("model version %lld has no trial, since too few agents read its format",
             (long long)trial->version);
}

static void judge(struct sql *sql, const struct trial *trial, int64_t length_ms, int64_t now_ms)
{
    const int64_t end_ms = trial->began_ms + length_ms;
    const struct trial_progress progress = trial_progress(sql, trial, end_ms);
    const double rate = (double)progress.alerts / (double)trial->canaries;
    const int64_t waiting_since_ms = end_ms > progress.hearing_ms ? end_ms : progress.hearing_ms;
    if (sql->failed)
        return;
    /* One canary may simply be sick, so it takes two. */
    if (progress.alerting >= 2 && rate > 3 * progress.usual_alerts + 0.1) {
        char failure[160];
        snprintf(failure, sizeof failure,
                 "its canaries raised %.2f alerts each, and the other nodes %.2f", rate,
                 progress.usual_alerts);
        withdraw(sql, trial, failure);
    } else if (2 * progress.finished > trial->canaries) {
        trial_end(sql, trial, NULL);
        log_line("model version %lld has passed its trial, and goes to all",
                 (long long)trial->version);
    } else if (now_ms > waiting_since_ms + (PATIENCE - 1) * length_ms) {
        withdraw(sql, trial, "too few of its canaries ran it to the end; see `picket nodes`");
    }
}

void canaries_follow(struct sql *sql, int64_t canaries, int64_t samples, int64_t now_ms)
{
    struct trial trials[MOST_AT_A_TIME];
    const size_t count = trials_list(sql, trials, MOST_AT_A_TIME);
    for (const struct trial *trial = trials; trial < trials + count; trial++) {
        if (trial->canaries)
            judge(sql, trial, trial->interval_ms * samples, now_ms);
        else if (trial_lacks_readers(sql, trial))
            skip(sql, trial);
        else
            trial_choose_canaries(sql, trial, canaries, now_ms);
    }
}
