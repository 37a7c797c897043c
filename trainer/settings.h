/* What `picket serve` is told, by its flags and by DIR/trainer.conf. */
#ifndef TRAINER_SETTINGS_H
#define TRAINER_SETTINGS_H

#include "common/text.h"
#include "trainer/commands/flags.h"

enum drain_mode { DRAIN_OFF, DRAIN_DRY_RUN, DRAIN_SLURM };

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
    enum drain_mode drain;
    int64_t drain_cap;

    char *config_text; /* the strings above may point into it */
};

/* Exits if they are wrong. */
void settings_read(struct call *call, struct settings *settings);

#endif
