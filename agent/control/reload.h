/* Puts the settings that a running agent can change into force. */
#ifndef AGENT_CONTROL_RELOAD_H
#define AGENT_CONTROL_RELOAD_H

#include "agent/settings.h"

struct reload {
    struct rules *rules;
    struct settings *first, *in_force;
};

/* At the start. Keeps its arguments. */
void reload_init(struct reload *reload, struct settings *settings, struct rules *rules);

/* Reads the files again, and logs how that went. Wrong settings change nothing. */
void reload_settings(struct reload *reload);

#endif
