#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/commands/commands.h"
#include "agent/control/control.h"
#include "agent/control/guard_socket.h"
#include "agent/loop/loop.h"
#include "agent/outputs/async_writer.h"
#include "agent/outputs/recording.h"
#include "agent/outputs/textfile.h"
#include "agent/privilege/broker.h"
#include "agent/privilege/confine.h"
#include "agent/settings.h"
#include "agent/state/persist.h"
#include "agent/state/watermarks.h"
#include "agent/status/status.h"
#include "agent/system/process.h"
#include "agent/system/watchdog.h"
#include "agent/uplink/uplink.h"
#include "common/signals.h"

static struct scorer *first_scorer(const struct settings *settings, struct error *err)
{
    if (settings->model)
        return scorer_from_file(settings->model, settings->uplink.node, err);
    struct scorer *saved = settings->trainer ? uplink_saved_model(&settings->uplink) : NULL;
    return saved ? saved : scorer_builtin(settings->uplink.interval_ms, err);
}

/* Without one, as on a fake node, every start counts as the same boot. */
static const char *boot_id(struct probe *probe)
{
    probe_enter(probe, "proc/sys/kernel/random");
    const char *id = probe_line(probe, "boot_id");
    probe_free(probe);
    return id ? id : "";
}

/* The saved findings are in the status before anyone can read it. */
static bool start_status(const struct settings *settings, const struct loop *loop,
                         struct error *err)
{
    const char *dir = settings->uplink.state_dir;
    struct status *status = status_lock();
    status->interval_ms = settings->uplink.interval_ms;
    status->tick_wall_ms = clock_wall_ms();
    status->tick_steady_ms = clock_steady_ms();
    status->threshold = NAN;
    status->summary = (picket_Status){.score = NAN, .model = loop->scorer->model.id};
    snprintf(status->node, sizeof status->node, "%s", settings->uplink.node);
    snprintf(status->summary.kernel, sizeof status->summary.kernel, "%s",
             loop->scorer->kernel->name);
    snprintf(status->trainer, sizeof status->trainer, "%s",
             settings->trainer ? settings->trainer : "");
    memcpy(status->sources, loop->sampler.health, sizeof status->sources);
    status_unlock();
    findings_start(settings->uplink.interval_ms);
    return status_take_dir(dir, err) &&
           persist_load(dir, boot_id(&(struct probe){&loop->sampler.settings}), err) &&
           status_publish(dir, err);
}

/* First, so that it inherits the OOM score and holds none of the agent's files. */
static bool start_broker(const struct probe_settings *settings, struct error *err)
{
    process_stay_resident();
    return broker_start(settings, err);
}

/* The new user may not be able to reach the state folder by its path, so the agent moves in. */
static bool confine(struct settings *settings, struct loop *loop, int *guard_fd, struct error *err)
{
    if (chdir(settings->uplink.state_dir) != 0)
        return FAIL_FILE(err, "enter", settings->uplink.state_dir);
    settings->uplink.state_dir = loop->sampler.settings.state_dir = ".";
    persist_continue(".", loop->has_trainer ? uplink_share_memory : NULL);
    if (!confine_user(settings->user, loop->sampler.settings.root_fd, err))
        return false;
    *guard_fd = guard_open();
    watchdog_open();
    confine_calls();
    return true;
}

static bool prepare(const struct settings *settings, struct loop *loop, struct error *err)
{
    loop->ticker.interval_ms = settings->uplink.interval_ms;
    loop->has_trainer = settings->trainer != NULL;
    loop->record_fd = loop->scores_fd = -1;
    loop->sampler.settings = settings->probes;
    loop->node = settings->uplink.node;
    return sampler_open(&loop->sampler, err) && start_broker(&loop->sampler.settings, err) &&
           (loop->scorer = first_scorer(settings, err)) && start_status(settings, loop, err) &&
           (!settings->json_lines ||
            events_open(&loop->events, settings->json_lines, settings->uplink.node, err)) &&
           (!settings->record ||
            (loop->record_fd = recording_start_history(settings->record, err)) >= 0) &&
           (!settings->scores ||
            (loop->scores_fd = recording_start_scores(settings->scores, err)) >= 0);
}

static int run(struct call *call)
{
    static struct settings settings; /* the uplink's thread outlives this call */
    static struct loop loop;
    struct error err;
    settings_read(call, &settings);
    signals_hold();
    const char *state_dir = settings.uplink.state_dir;
    if (!prepare(&settings, &loop, &err)) {
        broker_stop();
        return log_error(&err);
    }
    findings_drill((int64_t)watermarks_get(WATERMARK_DRILL, 0, ""), 0);
    async_writer_take_log();
    int guard_fd = -1;
    const bool confined = confine(&settings, &loop, &guard_fd, &err);
    if (!async_writer_start(&err) || !confined) {
        log_error(&err);
        broker_stop();
        async_writer_finish();
        return EXIT_FAILURE;
    }

    log_line("picket-agent " PICKET_VERSION " watches %s%s; its state is in %s",
             settings.uplink.node, loop.has_trainer ? "" : ", with no trainer", state_dir);
    scorer_announce(loop.scorer, settings.uplink.interval_ms);
    const bool started =
        (!loop.has_trainer || uplink_start(&settings.uplink, loop.scorer->model.id, &err)) &&
        control_start(settings.uplink.state_dir, guard_fd, &err) &&
        (!settings.probes.textfile || textfile_start(&loop.sampler.settings, &err));
    if (started) {
        process_stay_resident();
        watchdog_say_ready();
        loop_run(&loop, (uint64_t)settings.count);
        textfile_finish();
        sampler_stop();
        if (!persist_store(&err))
            log_warning(&err);
        log_line("stopped");
    } else {
        log_error(&err);
    }
    broker_stop();
    return async_writer_finish() && started ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command command_run = {
    "run", "[--config FILE] [--name NODE] [--interval 1s] [FLAGS]",
    "Watch this node until stopped, and log what is found",
    "With no configuration it works alone. Every flag but --config is also a key of the\n"
    "configuration file, with '_' for '-'. The flag wins.",
    run};
