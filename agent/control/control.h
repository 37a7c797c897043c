/* The control thread. It takes the operator's orders from a FIFO in the state folder, so they are
 * obeyed while the tick is held up. It also saves the state, and hears the guard's reports. */
#ifndef AGENT_CONTROL_CONTROL_H
#define AGENT_CONTROL_CONTROL_H

#include "agent/rules/rules.h"
#include "agent/state/persist.h"
#include "agent/status/status_file.h"

struct control {
    /* Set by the caller. */
    struct rules *rules;
    struct persist *persist;
    struct status_file *status;
    int guard_fd;

    int fifo_fd;
};

bool control_start(struct control *control, const char *dir, struct error *err);

#endif
