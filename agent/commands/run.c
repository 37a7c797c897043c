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

static struct scorer *first_scorer(const struct settings *settings, struct fault *why)
{
    if (settings->model)
        return scorer_from_file(settings->model, settings->uplink.node, why);
    struct scorer *saved = settings->trainer ? uplink_saved_model(&settings->uplink) : NULL;
    return saved ? saved : scorer_builtin(settings->uplink.interval_ms, why);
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
static bool start_status(const struct settings *settings, const struct watch *watch,
                         struct fault *why)
{
    const char *dir = settings->uplink.state_dir;
    struct status *status = status_lock();
    status->interval_ms = settings->uplink.interval_ms;
    status->tick_wall_ms = clock_wall_ms();
    status->tick_steady_ms = clock_steady_ms();
    status->threshold = NAN;
    status->summary = (picket_Status){.score = NAN, .model = watch->scorer->model.id};
    snprintf(status->node, sizeof status->node, "%s", settings->uplink.node);
    snprintf(status->summary.kernel, sizeof status->summary.kernel, "%s",
             watch->scorer->kernel->name);
    snprintf(status->trainer, sizeof status->trainer, "%s",
             settings->trainer ? settings->trainer : "");
    memcpy(status->sources, watch->sampler.health, sizeof status->sources);
    status_unlock();
    findings_start(settings->uplink.interval_ms);
    return status_take_dir(dir, why) &&
           saved_load(dir, boot_id(&(struct probe){&watch->sampler.settings}), why) &&
           status_publish(dir, why);
}

/* First, so that it inherits the OOM score and holds none of the agent's files. */
static bool start_broker(const struct probe_settings *settings, struct fault *why)
{
    process_stay_resident();
    return broker_start(settings, why);
}

/* The new user may not be able to reach the state folder by its path, so the agent moves in. */
static bool confine(struct settings *settings, struct watch *watch, int *guard_fd,
                    struct fault *why)
{
    if (chdir(settings->uplink.state_dir) != 0)
        return FAIL_FILE(why, "enter", settings->uplink.state_dir);
    settings->uplink.state_dir = watch->sampler.settings.state_dir = ".";
    saved_continue(".", watch->has_trainer ? uplink_share_memory : NULL);
    if (!confine_user(settings->user, watch->sampler.settings.root_fd, why))
        return false;
    *guard_fd = guard_open();
    watchdog_open();
    confine_calls();
    return true;
}

static bool prepare(const struct settings *settings, struct watch *watch, struct fault *why)
{
    watch->ticker.interval_ms = settings->uplink.interval_ms;
    watch->has_trainer = settings->trainer != NULL;
    watch->record_fd = watch->scores_fd = -1;
    watch->sampler.settings = settings->probes;
    watch->node = settings->uplink.node;
    return sampler_open(&watch->sampler, why) && start_broker(&watch->sampler.settings, why) &&
           (watch->scorer = first_scorer(settings, why)) && start_status(settings, watch, why) &&
           (!settings->json_lines ||
            events_open(&watch->events, settings->json_lines, settings->uplink.node, why)) &&
           (!settings->record ||
            (watch->record_fd = recording_start_history(settings->record, why)) >= 0) &&
           (!settings->scores ||
            (watch->scores_fd = recording_start_scores(settings->scores, why)) >= 0);
}

static int run(struct call *call)
{
    static struct settings settings; /* the uplink's thread outlives this call */
    static struct watch watch;
    struct fault why;
    settings_read(call, &settings);
    signals_hold();
    const char *state_dir = settings.uplink.state_dir;
    if (!prepare(&settings, &watch, &why)) {
        broker_stop();
        return log_error(&why);
    }
    findings_drill((int64_t)marks_get(MARK_DRILL, 0, ""), 0);
    scribe_take_log();
    int guard_fd = -1;
    const bool confined = confine(&settings, &watch, &guard_fd, &why);
    if (!scribe_start(&why) || !confined) {
        log_error(&why);
        broker_stop();
        scribe_finish();
        return EXIT_FAILURE;
    }

    log_line("picket-agent " PICKET_VERSION " watches %s%s; its state is in %s",
             settings.uplink.node, watch.has_trainer ? "" : ", with no trainer", state_dir);
    scorer_announce(watch.scorer, settings.uplink.interval_ms);
    const bool started =
        (!watch.has_trainer || uplink_start(&settings.uplink, watch.scorer->model.id, &why)) &&
        orders_start(settings.uplink.state_dir, guard_fd, &why) &&
        (!settings.probes.textfile || textfile_start(&watch.sampler.settings, &why));
    if (started) {
        process_stay_resident();
        watchdog_say_ready();
        watch_run(&watch, (uint64_t)settings.count);
        textfile_finish();
        sampler_stop();
        if (!saved_store(&why))
            log_warning(&why);
        log_line("stopped");
    } else {
        log_error(&why);
    }
    broker_stop();
    return scribe_finish() && started ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command command_run = {
    "run", "[--config FILE] [--name NODE] [--interval 1s] [FLAGS]",
    "Watch this node until stopped, and log what is found",
    "With no configuration it works alone. Every flag but --config is also a key of the\n"
    "configuration file, with '_' for '-'. The flag wins.",
    run};
