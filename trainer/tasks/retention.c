/* Removes what is too old, and then the oldest until the database fits its cap. Open alerts and the
 * models in use always stay. */
#include <unistd.h>

#include "trainer/alerts/life_cycle.h"
#include "trainer/store/removal.h"
#include "trainer/tasks/task.h"
#include "trainer/util/shutdown.h"

#define SWEEP_EVERY_MS (10 * MINUTE_MS)

/* An agent may still repeat a report of an earlier stream, so those outlast a short `keep`. */
#define STREAMS_KEPT_MS (30 * DAY_MS)

struct retention {
    struct instant started;
    int64_t swept_ms; /* on the steady clock; 0 before the first time */
};

/* After a removal, it lets other writers in. Returns whether there may be more to remove. */
static bool pause_after(int64_t removed)
{
    if (removed)
        usleep(1000);
    return removed && !shutdown_requested();
}

static bool remove_oldest(struct sql *sql)
{
    return (!store_oldest_is_a_window(sql) &&
            pause_after(store_remove_summaries(sql, INT64_MAX))) ||
           pause_after(store_remove_windows(sql, INT64_MAX)) ||
           pause_after(alerts_remove_closed(sql, INT64_MAX));
}

/* What needs a whole table to be read, and is small. */
static void sweep(struct sql *sql, int64_t now_ms, int64_t keep_ms)
{
    store_empty_old_models(sql, now_ms);
    while (pause_after(store_remove_baselines(sql))) {
    }
    store_remove_pins(sql, now_ms - keep_ms);
    store_remove_streams(sql, now_ms - (keep_ms > STREAMS_KEPT_MS ? keep_ms : STREAMS_KEPT_MS));
}

/* A clock that steps forward must not age everything at once, so the time is at most the start's
 * and what has passed since. */
static int64_t cautious_time(const struct retention *retention, struct instant now)
{
    const int64_t counted_ms =
        retention->started.wall_ms + (now.steady_ms - retention->started.steady_ms);
    return now.wall_ms < counted_ms ? now.wall_ms : counted_ms;
}

static bool run(struct task *task, struct instant now, struct error *err)
{
    static remover *const removers[] = {store_remove_summaries, store_remove_windows,
                                        alerts_remove_closed, store_remove_runs};
    const struct settings *settings = task->settings;
    struct retention *retention = task->state;
    struct sql *sql = &task->store.sql;
    if (!task->runs)
        retention->started = now;
    const int64_t now_ms = cautious_time(retention, now);
    for (size_t i = 0; i < sizeof removers / sizeof *removers; i++)
        while (pause_after(removers[i](sql, now_ms - settings->keep_ms))) {
        }
    if (!retention->swept_ms || now.steady_ms - retention->swept_ms > SWEEP_EVERY_MS) {
        retention->swept_ms = now.steady_ms;
        sweep(sql, now_ms, settings->keep_ms);
    }
    while (store_bytes_used(sql) > settings->max_bytes && remove_oldest(sql)) {
    }
    store_shrink_to(sql, settings->max_bytes);
    return store_bytes_used(sql) <= settings->max_bytes + settings->max_bytes / 8 ||
           FAIL(err, "raise max_size", "nodes, models and open alerts alone are over max_size");
}

const struct task_kind task_retention = {run, SECOND_MS, sizeof(struct retention)};
