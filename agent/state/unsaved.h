/* Whether the state has changed since it was last saved. Any thread may set it. */
#ifndef AGENT_STATE_UNSAVED_H
#define AGENT_STATE_UNSAVED_H

#include <stdatomic.h>

#include "common/files.h"

struct unsaved {
    _Atomic bool changed;
    _Atomic int wake_fd; /* gets a newline when it becomes true, and must not block; 0 for none */
};

static inline void unsaved_set(struct unsaved *unsaved)
{
    if (!atomic_exchange(&unsaved->changed, true) && unsaved->wake_fd)
        file_write_all(unsaved->wake_fd, "\n", 1);
}

/* Returns whether it was set, and clears it. */
static inline bool unsaved_take(struct unsaved *unsaved)
{
    return atomic_exchange(&unsaved->changed, false);
}

#endif
