/* Compares each job's nodes as their summaries come in, and raises what it finds as alerts. */
#include <stdlib.h>

#include "proto/wire.h"
#include "trainer/alerts/comparison.h"
#include "trainer/alerts/grouping.h"
#include "trainer/peers/passes.h"
#include "trainer/store/nodes.h"
#include "trainer/tasks/task.h"
#include "trainer/util/alloc.h"
#include "trainer/util/shutdown.h"

/* What the analysis knows is not stored. After a start it reads the summaries again, from before
 * the oldest of its alerts that is still open. */
enum { LEAD_ROUNDS = 30, MOST_ROUNDS_BACK = 1500 };

struct live_analysis {
    bool started, caught_up;
    struct live_pass pass;
    struct peer_finding *pending; /* that have opened or closed, and are not stored yet */
    size_t pending_count;
};

static void add_pending(void *context, const struct peer_finding *finding)
{
    struct live_analysis *live = context;
    APPEND(live->pending, live->pending_count) = *finding;
}

static void store_finding(const struct alert_batch *batch, const struct peer_finding *f)
{
    char message[512];
    struct text out = TEXT_IN(message);
    peer_finding_describe(&out, f);
    json_t *causes = json_pack("[{s:o, s:o, s:o}]", "name", json_text(f->metric), "observed",
                               json_float(f->observed), "expected", json_float(f->expected));
    char *metrics = must_exist(json_dumps(causes, JSON_LINE));
    const struct new_alert alert = {&alert_kinds[f->kind],
                                    (int64_t)f->node_id,
                                    message,
                                    f->start_ms,
                                    f->job,
                                    f->address,
                                    metrics};
    if (f->open)
        alerts_confirm(batch, &alert, f->end_ms);
    else
        alerts_withdraw(batch, &alert, f->end_ms);
    free(metrics);
    json_decref(causes);
}

static bool store_pending(struct live_analysis *live, struct sql *sql, bool catching_up,
                          struct error *err)
{
    const bool just_caught_up = !catching_up && !live->caught_up;
    if (!live->pending_count && !just_caught_up)
        return true;
    const struct alert_batch batch = alerts_begin(sql, clock_wall_ms());
    for (size_t i = 0; i < live->pending_count; i++)
        store_finding(&batch, &live->pending[i]);
    if (just_caught_up)
        alerts_withdraw_unconfirmed(&batch);
    storms_form(&batch);
    storms_settle(&batch);
    if (!sql_commit(sql, err))
        return false;
    live->caught_up |= just_caught_up;
    free(live->pending);
    live->pending = NULL;
    live->pending_count = 0;
    return true;
}

static void finish(struct task *task)
{
    struct live_analysis *live = task->state;
    if (live->started)
        pass_finish(&live->pass);
    free(live->pending);
    *live = (struct live_analysis){0};
}

static void start(struct live_analysis *live, struct store *store, int64_t interval_ms,
                  int64_t now_ms)
{
    const int64_t round_ms = WIRE_SUMMARY_SAMPLES * interval_ms;
    const int64_t oldest_ms = alerts_unconfirm(&store->sql, now_ms);
    const int64_t earliest_ms = now_ms - MOST_ROUNDS_BACK * round_ms;
    const int64_t from_ms = oldest_ms > earliest_ms ? oldest_ms : earliest_ms;
    live->pass.analysis = (struct peer_analysis){.tell = add_pending, .context = live};
    pass_start(&live->pass, store, from_ms - LEAD_ROUNDS * round_ms, 0);
    live->started = true;
}

/* A round's last summary starts at its end, takes as long again, and waits its turn to be sent. */
static bool is_due(const struct live_pass *pass, int64_t now_ms)
{
    return now_ms > pass->next_ms + 5 * pass->analysis.length_ms / 2 + 2 * SECOND_MS;
}

static bool run(struct task *task, struct instant now, struct error *err)
{
    struct live_analysis *live = task->state;
    struct live_pass *pass = &live->pass;
    struct sql *sql = &task->store.sql;
    const bool clock_went_back = pass->next_ms > now.wall_ms;
    if (live->started && !is_due(pass, now.wall_ms) && !clock_went_back)
        return store_pending(live, sql, false, err);
    const int64_t interval_ms = store_commonest_interval(sql);
    if (live->started && (interval_ms != pass->interval_ms || summaries_are_outdated(&pass->feed) ||
                          clock_went_back || task->failures))
        finish(task);
    if (!interval_ms)
        return true;
    if (!live->started)
        start(live, &task->store, interval_ms, now.wall_ms);
    while (is_due(pass, clock_wall_ms()) && !shutdown_requested() && !sql->failed)
        pass_take_round(pass);
    return store_pending(live, sql, shutdown_requested(), err);
}

const struct task_kind task_peer_analysis = {run, SECOND_MS, sizeof(struct live_analysis), finish};
