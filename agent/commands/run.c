#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/commands/commands.h"
#include "agent/orders.h"
#include "agent/outputs/recording.h"
#include "agent/outputs/scribe.h"
#include "agent/outputs/textfile.h"
#include "agent/process.h"
#include "agent/rules/saved.h"
#include "agent/rules/xid.h"
#include "agent/status.h"
#include "agent/uplink/uplink.h"
#include "agent/watch.h"
#include "proto/host/signals.h"
#include "proto/names.h"

#define DEFAULT_CONFIG "/etc/picket/agent.conf"
#define COPY_IT "copy it from the agent.conf that `picket init` made"

struct settings {
    const char *config, *model, *record, *scores, *textfile, *json_lines, *silence, *xid;
    const char *trainer, *trainer_key, *model_key;
    int64_t count;
    struct probe_settings probes;
    struct uplink_settings uplink;
    char *config_text; /* the strings above may point into it */
    char host_name[256];
    struct path default_state;
};

static bool read_key(const char *name, const char *hex, uint8_t key[WIRE_KEY_BYTES],
                     struct fault *why)
{
    if (!hex)
        return FAIL(why, COPY_IT, "there is a trainer, but no %s", name);
    return text_to_bytes(hex, key, WIRE_KEY_BYTES) ||
           FAIL(why, COPY_IT, "%s is not a key of %d hexadecimal digits", name, 2 * WIRE_KEY_BYTES);
}

static bool check_trainer(struct settings *settings, struct fault *why)
{
    static const char scheme[] = "https://";
    struct uplink_settings *uplink = &settings->uplink;
    if (strncmp(settings->trainer, scheme, sizeof scheme - 1) == 0)
        settings->trainer += sizeof scheme - 1;
    if (!text_to_endpoint(settings->trainer, &uplink->trainer) || !uplink->trainer.port)
        return FAIL(why, "write HOST:PORT", "trainer cannot be \"%.200s\"", settings->trainer);
    if (!uplink->token)
        return FAIL(why, COPY_IT, "there is a trainer, but no token");
    for (const char *c = uplink->token; *c; c++) /* it goes into a header */
        if (*c <= ' ' || *c > '~' || c - uplink->token >= 256)
            return FAIL(why, COPY_IT, "the token is too long, or has spaces or odd characters");
    uplink->takes_models = !settings->model;
    return read_key("trainer_key", settings->trainer_key, uplink->trainer_key, why) &&
           (settings->model || read_key("model_key", settings->model_key, uplink->model_key, why));
}

static bool complete(struct settings *settings, struct fault *why)
{
    if (!settings->uplink.node) {
        gethostname(settings->host_name, sizeof settings->host_name - 1);
        settings->host_name[strcspn(settings->host_name, ".")] = '\0';
        settings->uplink.node = settings->host_name;
    }
    if (!settings->uplink.state_dir) {
        settings->default_state = status_default_dir();
        settings->uplink.state_dir = settings->default_state.text;
    }
    settings->probes.state_dir = settings->uplink.state_dir;
    settings->probes.interval_ms = settings->uplink.interval_ms;
    return node_name_check(settings->uplink.node, why) && rules_silence(settings->silence, why) &&
           xid_override(settings->xid, why) && crew_check_skip(settings->probes.skip, why) &&
           (!settings->trainer || check_trainer(settings, why));
}

static void read_settings(struct call *call, struct settings *settings)
{
    struct uplink_settings *uplink = &settings->uplink;
    struct option options[] = {
        {"config", OPTION_TEXT, &settings->config, "FILE",
         "INI file (default " DEFAULT_CONFIG ", if there)", .flag_only = true},
        {"name", OPTION_TEXT, &uplink->node, "NODE", "this node (default: the short host name)"},
        TICKER_INTERVAL_OPTION(&uplink->interval_ms),
        {"state", OPTION_TEXT, &uplink->state_dir, "DIR",
         "for the status, findings and model (default " STATUS_NODE_DIR ")"},
        {"model", OPTION_TEXT, &settings->model, "MODEL",
         "score with this file, and take no other"},
        {"trainer", OPTION_TEXT, &settings->trainer, "HOST:PORT",
         "report there (default: nowhere)"},
        {"token", OPTION_TEXT, &uplink->token, "TOKEN",
         "shown to the trainer; keep it in the file"},
        {"trainer-key", OPTION_TEXT, &settings->trainer_key, "HEX", "the trainer's public TLS key"},
        {"model-key", OPTION_TEXT, &settings->model_key, "HEX", "the public key that signs models"},
        {"record", OPTION_TEXT, &settings->record, "FILE", "also write the samples, as history"},
        {"scores", OPTION_TEXT, &settings->scores, "FILE",
         "also write the scores, as a replay does"},
        {"textfile", OPTION_TEXT, &settings->textfile, "FILE", "keep this file for node_exporter"},
        {"json-lines", OPTION_TEXT, &settings->json_lines, "FILE",
         "append findings and summaries; - for stdout"},
        {"gpus", OPTION_COUNT, &settings->probes.gpus, "N", "how many GPUs the node should have", 0,
         256},
        {"silence", OPTION_TEXT, &settings->silence, "LIST", "of RULE, @DEVICE and RULE@DEVICE"},
        {"xid", OPTION_TEXT, &settings->xid, "LIST", "of CODE:ignore, :job, :warning or :critical"},
        SAMPLER_OPTIONS(&settings->probes),
        {"count", OPTION_COUNT, &settings->count, "N", "stop after N samples", 1, INT64_MAX},
        {0},
    };
    uplink->interval_ms = SECOND_MS;
    cli_parse(call, options, 0, 0);
    if (!settings->config && access(DEFAULT_CONFIG, F_OK) == 0)
        settings->config = DEFAULT_CONFIG;
    struct fault why;
    if ((settings->config &&
         !(settings->config_text = options_load(options, settings->config, &why))) ||
        !complete(settings, &why)) {
        log_error(&why);
        exit(EXIT_WRONG_CALL);
    }
}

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
    probe_release(probe, true);
    free(probe->held);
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

static bool prepare(const struct settings *settings, struct watch *watch, struct fault *why)
{
    watch->ticker.interval_ms = settings->uplink.interval_ms;
    watch->has_trainer = settings->trainer != NULL;
    watch->record_fd = watch->scores_fd = -1;
    watch->sampler.settings = settings->probes;
    return sampler_open(&watch->sampler, why) && (watch->scorer = first_scorer(settings, why)) &&
           start_status(settings, watch, why) &&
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
    read_settings(call, &settings);
    signals_hold();
    if (!prepare(&settings, &watch, &why) || !scribe_start(&why))
        return log_error(&why);

    log_line("picket-agent " PICKET_VERSION " watches %s%s; its state is in %s",
             settings.uplink.node, watch.has_trainer ? "" : ", with no trainer",
             settings.uplink.state_dir);
    scorer_announce(watch.scorer, settings.uplink.interval_ms);
    const bool started =
        orders_start(settings.uplink.state_dir, &why) &&
        (!settings.textfile || textfile_start(settings.textfile, &why)) &&
        (!watch.has_trainer || uplink_start(&settings.uplink, watch.scorer->model.id, &why));
    if (started) {
        process_stay_resident();
        watch_run(&watch, (uint64_t)settings.count);
        textfile_finish();
        sampler_stop();
        if (!saved_store(&why))
            log_warning(&why);
        log_line("stopped");
    } else {
        log_error(&why);
    }
    return scribe_finish() && started ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command command_run = {
    "run", "[--config FILE] [--name NODE] [--interval 1s] [FLAGS]",
    "Watch this node until stopped, and log what is found",
    "With no configuration it works alone. Every flag but --config is also a key of the\n"
    "configuration file, with '_' for '-'. The flag wins.",
    run};
