/* What `picket-agent run` is told, by its flags and its configuration file. */
#ifndef AGENT_SETTINGS_H
#define AGENT_SETTINGS_H

#include "agent/sources/core/probe.h"
#include "agent/uplink/uplink.h"
#include "common/cli.h"
#include "common/files.h"

struct settings {
    const char *config, *model, *record, *scores, *json_lines, *silence, *xid;
    const char *kernel_messages;
    const char *profile, *cpus, *user;
    const char *trainer, *trainer_key, *model_key;
    int64_t count, gpus, grace_ms;
    struct probe_settings probes;
    struct uplink_settings uplink;
    char *config_text; /* the strings above may point into it */
    char host_name[256];
    struct path default_state;
};

/* Into zeroed settings. Exits if they are wrong. */
void settings_read(struct call *call, struct settings *settings);

#endif
