#include "trainer/settings.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/config.h"
#include "common/files.h"
#include "common/log.h"

enum { LEAST_BYTES = 1 << 20 };

static int64_t read_size(const struct call *call, const char *text)
{
    static const char units[] = "MGT";
    char *end;
    double bytes = strtod(text, &end) * (1 << 20);
    end += strspn(end, " ");
    const char *unit = *end ? strchr(units, *end) : NULL;
    for (const char *u = units; unit && u < unit; u++)
        bytes *= 1024;
    if (!unit || (end[1] && strcmp(end + 1, "iB") != 0 && strcmp(end + 1, "B") != 0) ||
        !(bytes >= LEAST_BYTES && bytes < 1e18))
        cli_refuse(call, "max_size is \"%s\"; write at least 1M, as a number and M, G or T", text);
    return (int64_t)bytes;
}

/* `choices` are all that it may be. A dry run asks Slurm. */
static void read_drain(const struct call *call, const char *text, const char *choices,
                       struct settings *s)
{
    s->dry_run = strcmp(text, "dry-run") == 0;
    for (const struct scheduler *const *each = schedulers; *each; each++)
        if (strcmp(s->dry_run ? "slurm" : text, (*each)->name) == 0)
            s->scheduler = *each;
    if (!s->scheduler && strcmp(text, "off") != 0)
        cli_refuse(call, "drain is \"%s\"; write one of %s", text, choices);
}

/* It is not quoted, since it may hold a secret. */
static void check_url(const struct call *call, const char *key, const char *url)
{
    if (url && strncmp(url, "http://", 7) != 0 && strncmp(url, "https://", 8) != 0)
        cli_refuse(call, "%s must start with http:// or https://", key);
}

void settings_read(struct call *call, struct settings *s)
{
    const char *listen = DEFAULT_LISTEN, *console = NULL, *max_size = "50G", *drain = "off";
    *s = (struct settings){.notice = "",
                           .max_nodes = 15000,
                           .request_timeout_ms = 30 * SECOND_MS,
                           .auto_train = true,
                           .first_model_samples = 1000,
                           .retrain_every_ms = DAY_MS,
                           .training_share = 0.01,
                           .canary_samples = 1800,
                           .keep_ms = 30 * DAY_MS,
                           .forecast_horizon_ms = DAY_MS,
                           .drain_cap = 4};
    char drain_choices[128];
    struct text choices = TEXT_IN(drain_choices);
    text_add(&choices, "off|dry-run");
    for (const struct scheduler *const *each = schedulers; *each; each++)
        text_add(&choices, "|%s", (*each)->name);
    struct option options[] = {
        {"listen", OPTION_TEXT, &listen, "HOST:PORT", "where to serve agents"},
        {"console", OPTION_TEXT, &console, "HOST:PORT",
         "where to serve operators (default " DEFAULT_CONSOLE ")"},
        {"notice", OPTION_TEXT, &s->notice, "TEXT", "shown above every page of the console"},
        {"max-nodes", OPTION_COUNT, &s->max_nodes, "N", "refuse any more (default 15000)", 1,
         1000000},
        {"request-timeout", OPTION_DURATION, &s->request_timeout_ms, "TIME",
         "for a handshake or a whole request (default 30s)", SECOND_MS, HOUR_MS},
        {"require-node-tokens", OPTION_SWITCH, &s->require_node_tokens, NULL,
         "refuse the fleet's token"},
        {"auto-train", OPTION_SWITCH, &s->auto_train, NULL,
         "on by default; with =false, train only by hand"},
        {"first-model-samples", OPTION_COUNT, &s->first_model_samples, "N",
         "train once a node has sent this many (default 1000)", DATASET_MIN_SAMPLES, INT32_MAX},
        {"retrain-every", OPTION_DURATION, &s->retrain_every_ms, "TIME",
         "between models (default 1d)", SECOND_MS, 3650 * DAY_MS},
        {"training-share", OPTION_NUMBER, &s->training_share, "SHARE",
         "of samples that agents send once there is a model (default 0.01)", 0, 1},
        LEARNING_OPTIONS(s->learning),
        {"canaries", OPTION_COUNT, &s->canaries, "N",
         "that try a model first (default: 5%, from 3 to 50)", 2, 10000},
        {"canary-samples", OPTION_COUNT, &s->canary_samples, "N",
         "that their trial lasts (default 1800)", 120, 1000000},
        {"keep", OPTION_DURATION, &s->keep_ms, "TIME",
         "samples and closed alerts this long (default 30d)", SECOND_MS, 36500 * DAY_MS},
        {"max-size", OPTION_TEXT, &max_size, "SIZE",
         "of the database; the oldest samples go (default 50G)"},
        {"forecast-horizon", OPTION_DURATION, &s->forecast_horizon_ms, "TIME",
         "of the console's forecast (default 24h)", MINUTE_MS, 365 * DAY_MS},
        {"alertmanager", OPTION_TEXT, &s->alertmanager, "URL", "send alerts to this Alertmanager"},
        {"webhook", OPTION_TEXT, &s->webhook, "URL", "post each change of an alert there, as JSON"},
        {"alert-command", OPTION_TEXT, &s->alert_command, "FILE",
         "run it for each, with that JSON as its input"},
        {"drain", OPTION_TEXT, &drain, drain_choices,
         "nodes that have a confirmed fault (default off)"},
        {"drain-cap", OPTION_COUNT, &s->drain_cap, "N",
         "the most that Picket has drained at once (default 4)", 0, 1000000},
        {0},
    };
    cli_parse(call, options, 1, 1);
    s->dir = call->args[0];
    const struct path path = path_join(s->dir, TRAINER_CONFIG);
    struct error err;
    if (access(path.text, F_OK) == 0 && !(s->config_text = config_load(options, path.text, &err))) {
        log_error(&err);
        exit(EXIT_WRONG_CALL);
    }
    if (!text_to_endpoint(listen, &s->listen))
        cli_refuse(call, "listen is \"%s\"; write HOST:PORT", listen);
    if (!text_to_endpoint(console ? console : DEFAULT_CONSOLE, &s->console))
        cli_refuse(call, "console is \"%s\"; write HOST:PORT", console);
    s->console_given = console != NULL;
    s->max_bytes = read_size(call, max_size);
    read_drain(call, drain, drain_choices, s);
    check_url(call, "alertmanager", s->alertmanager);
    check_url(call, "webhook", s->webhook);
    if (s->alert_command && access(s->alert_command, X_OK) != 0)
        cli_refuse(call, "alert_command must be the path of a program, with no arguments");
}
