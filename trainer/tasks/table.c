/* The table of periodic work, and those tasks that only call into another folder. */
#include "trainer/alerts/checks.h"
#include "trainer/alerts/drain.h"
#include "trainer/auth/address.h"
#include "trainer/http/answer.h"
#include "trainer/http/deadlines.h"
#include "trainer/models/canaries.h"
#include "trainer/models/ceiling.h"
#include "trainer/notifiers/notifiers.h"
#include "trainer/store/senders.h"
#include "trainer/tasks/task.h"

static bool check_alerts(struct task *task, struct instant now, struct error *err)
{
    return alerts_check(&task->store.sql, now.wall_ms, !task->runs || task->failures, err);
}

static bool hang_up_on_slow_clients(struct task *task, struct instant now, struct error *err)
{
    (void)task;
    (void)err;
    traffic.connections = deadlines_enforce(now.steady_ms);
    return true;
}

static bool follow_canaries(struct task *task, struct instant now, struct error *err)
{
    const struct settings *settings = task->settings;
    canaries_follow(&task->store.sql, settings->canaries, settings->canary_samples, now.wall_ms);
    return sql_check(&task->store.sql, err);
}

static bool hold_ceiling(struct task *task, struct instant now, struct error *err)
{
    const struct ceiling_settings settings = {
        training_from_flags(task->settings->learning, NULL).false_alerts, task->settings->keep_ms};
    return ceiling_hold(&task->store.sql, settings, now.wall_ms, err);
}

static bool choose_senders(struct task *task, struct instant now, struct error *err)
{
    senders_choose(&task->store.sql, task->settings->training_share, now.wall_ms);
    return sql_check(&task->store.sql, err);
}

static bool wants_drain(const struct settings *settings)
{
    return settings->scheduler != NULL;
}

static bool drain(struct task *task, struct instant now, struct error *err)
{
    const struct settings *settings = task->settings;
    struct drainer *drainer = task->state;
    *drainer = (struct drainer){settings->scheduler, settings->dry_run, settings->drain_cap,
                                node_has_address, drainer->retried_ms};
    return alerts_drain(drainer, &task->store.sql, now, err);
}

static bool notify(struct task *task, const struct notifier *notifier, const char *target,
                   struct instant now, struct error *err)
{
    struct channel *channel = task->state;
    if (!channel->target || strcmp(channel->target, target) != 0)
        *channel = (struct channel){notifier, target};
    return alerts_notify(channel, &task->store, now, err);
}

static bool wants_alertmanager(const struct settings *settings)
{
    return settings->alertmanager != NULL;
}

static bool notify_alertmanager(struct task *task, struct instant now, struct error *err)
{
    return notify(task, &notifier_alertmanager, task->settings->alertmanager, now, err);
}

static bool wants_webhook(const struct settings *settings)
{
    return settings->webhook != NULL;
}

static bool notify_webhook(struct task *task, struct instant now, struct error *err)
{
    return notify(task, &notifier_webhook, task->settings->webhook, now, err);
}

static bool wants_command(const struct settings *settings)
{
    return settings->alert_command != NULL;
}

static bool notify_command(struct task *task, struct instant now, struct error *err)
{
    return notify(task, &notifier_command, task->settings->alert_command, now, err);
}

/* clang-format off */
const struct task_kind *const task_kinds[] = {
    &(struct task_kind){check_alerts, ALERTS_CHECK_EVERY_MS},
    &(struct task_kind){hang_up_on_slow_clients, SECOND_MS},
    &(struct task_kind){follow_canaries, SECOND_MS},
    &(struct task_kind){hold_ceiling, 30 * SECOND_MS},
    &(struct task_kind){choose_senders, 5 * SECOND_MS},
    &task_retention,
    &task_peer_analysis,
    &task_forecast,
    &(struct task_kind){drain, SECOND_MS, sizeof(struct drainer), .is_wanted = wants_drain},
    &(struct task_kind){notify_alertmanager, SECOND_MS, sizeof(struct channel),
                        .is_wanted = wants_alertmanager},
    &(struct task_kind){notify_webhook, SECOND_MS, sizeof(struct channel),
                        .is_wanted = wants_webhook},
    &(struct task_kind){notify_command, SECOND_MS, sizeof(struct channel),
                        .is_wanted = wants_command},
    NULL,
};
/* clang-format on */
