#include <stdlib.h>
#include <unistd.h>

#include "proto/host/clock.h"
#include "proto/host/signals.h"
#include "trainer/commands/commands.h"
#include "trainer/commands/flags.h"
#include "trainer/retrain.h"
#include "trainer/server/server.h"
#include "trainer/store/samples.h"

struct settings {
    struct endpoint listen;
    bool auto_train;
    int64_t first_model_samples, retrain_every_ms;
    double training_share;
    struct learning_flags learning;
};

static void read_settings(struct call *call, struct settings *settings)
{
    const char *listen = DEFAULT_LISTEN;
    *settings = (struct settings){.auto_train = true,
                                  .first_model_samples = 1000,
                                  .retrain_every_ms = DAY_MS,
                                  .training_share = 0.01};
    struct option options[] = {
        {"listen", OPTION_TEXT, &listen, "HOST:PORT", "where to serve agents"},
        {"auto-train", OPTION_SWITCH, &settings->auto_train, NULL,
         "on by default; with =false, train only by hand"},
        {"first-model-samples", OPTION_COUNT, &settings->first_model_samples, "N",
         "train once a node has sent this many (default 1000)", DATASET_MIN_SAMPLES, INT32_MAX},
        {"retrain-every", OPTION_DURATION, &settings->retrain_every_ms, "TIME",
         "between models (default 1d)", SECOND_MS, 3650 * DAY_MS},
        {"training-share", OPTION_NUMBER, &settings->training_share, "SHARE",
         "of samples that agents send once there is a model (default 0.01)", 0, 1},
        LEARNING_OPTIONS(settings->learning),
        {0},
    };
    cli_parse(call, options, 1, 1);
    const struct path path = path_join(call->args[0], TRAINER_CONFIG);
    struct fault why;
    char *config = NULL;
    if (access(path.text, F_OK) == 0 && !(config = options_load(options, path.text, &why))) {
        log_error(&why);
        exit(EXIT_WRONG_CALL);
    }
    if (!text_to_endpoint(listen, &settings->listen))
        cli_refuse(call, "listen is \"%s\"; write HOST:PORT", listen);
    free(config);
}

static bool asked_to_stop(void)
{
    return signals_wait(0);
}

/* False if a training failed. */
static bool train_what_is_due(struct store *store, const struct settings *settings,
                              struct progress *progress)
{
    struct metrics groups = {0};
    bool ok = true;
    store_list_groups(store, &groups);
    for (size_t i = 0; i < groups.count; i++) {
        struct blob file = {0};
        struct fault why;
        if (!progress->stopped &&
            retrain_is_due(store, groups.names[i], settings->first_model_samples,
                           settings->retrain_every_ms) &&
            !retrain(store, 1, groups.names[i], training_from_flags(settings->learning, progress),
                     false, &file, &why)) {
            log_warning(&why);
            ok = false;
        }
        free(file.bytes);
    }
    metrics_free(&groups);
    return ok;
}

/* Training runs here while the server's thread takes reports, each on its own connection. */
static void train_until_stopped(struct store *store, const struct settings *settings)
{
    struct progress progress = {.should_stop = asked_to_stop};
    int64_t not_before_ms = 0;
    while (!progress.stopped && !signals_wait(500 * INT64_C(1000000)))
        if (settings->auto_train && clock_steady_ms() >= not_before_ms &&
            !train_what_is_due(store, settings, &progress))
            not_before_ms = clock_steady_ms() + MINUTE_MS;
}

static int run(struct call *call)
{
    struct settings settings;
    read_settings(call, &settings);
    const char *dir = call->args[0];
    struct store store;
    struct server server = {0};
    struct fault why;
    if (!store_open(&store, dir, &why))
        return log_error(&why);
    signals_hold();
    log_as_daemon(NULL);
    const bool started =
        server_start(&server, dir, &settings.listen, settings.training_share, &why);
    if (started) {
        char address[320];
        struct text out = TEXT_IN(address);
        text_add_endpoint(&out, &settings.listen);
        log_line("picket " PICKET_VERSION " serves %s, listening on %s", dir, address);
        train_until_stopped(&store, &settings);
        log_line("stopped");
    }
    server_stop(&server);
    store_close(&store);
    return started ? EXIT_SUCCESS : log_error(&why);
}

const struct command command_serve = {
    "serve", "DIR [FLAGS]", "Take agents' reports, train when it is due, and hand out models",
    "Every flag is also a key of DIR/trainer.conf, with '_' for '-'. The flag wins.", run};
