/* Runs the probes off the tick. workers.c has the design. */
#ifndef AGENT_SOURCES_CORE_WORKERS_H
#define AGENT_SOURCES_CORE_WORKERS_H

#include "agent/sources/core/probe.h"
#include "common/error.h"

/* Fails if the list, which may be null, names what is no probe. */
bool workers_check_skip(const char *list, struct error *err);

/* Keeps `settings`. */
void workers_prepare(const struct probe_settings *settings);

enum workers_call {
    WORKERS_FAST, /* the probes that run every tick, and those that something has woken */
    WORKERS_SLOW, /* the rest too; but one that is absent only every sixth time */
    WORKERS_ALL,
};

/* Has the next workers_send run this source, whatever the call. */
void workers_wake(size_t source);

/* Sets probes going. One that is still at work is left to it. False if there is nothing to do. */
bool workers_send(enum workers_call call);

/* Waits up to `ms` for the probes that run every tick, or for all that are not stuck. */
void workers_wait(bool all, int64_t ms);

/* The probes' newest metrics and health. False, and nothing is written, if nothing is new. */
bool workers_collect(float sample[CATALOGUE_COUNT], struct source_health health[PROBED_COUNT]);

/* Every probe's readings, for another thread than the tick. Null for one that does not finish
 * within a second. Until they are returned, those probes do not run. */
void workers_borrow_all(const struct readings *probes[PROBED_COUNT]);
void workers_return_all(const struct readings *const probes[PROBED_COUNT]);

/* Runs no probe again, and stops each source that is not stuck. */
void workers_stop(void);

#endif
