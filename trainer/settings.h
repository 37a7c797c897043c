/* What `picket serve` is told, by its flags and by DIR/trainer.conf. */
#ifndef TRAINER_SETTINGS_H
#define TRAINER_SETTINGS_H

#include "common/cli.h"
#include "common/text.h"
#include "trainer/learn/options.h"
#include "trainer/scheduler/scheduler.h"

#define TRAINER_CONFIG "trainer.conf"
#define AGENT_CONFIG "agent.conf"
#define DEFAULT_CONSOLE "127.0.0.1:7448"
#define DEFAULT_LISTEN "0.0.0.0:7447"

struct settings {
    const char *dir;
    struct endpoint listen, console;
    bool console_given;
    const char *notice;
    int64_t max_nodes, request_timeout_ms;
    bool require_node_tokens;

    bool auto_train;
    int64_t first_model_samples, retrain_every_ms;
    double training_share;
    struct learning_flags learning;
    int64_t canaries, canary_samples;

    int64_t keep_ms, max_bytes, forecast_horizon_ms;

    const char *alertmanager, *webhook, *alert_command;
    const struct scheduler *scheduler; /* null if nothing is to be drained */
    bool dry_run;
    int64_t drain_cap;

    char *config_text; /* the strings above may point into it */
};

/* Exits if they are wrong. */
void settings_read(struct call *call, struct settings *settings);

#endif
