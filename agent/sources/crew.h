/* Runs the probes, on one thread while all is well. A probe that takes long keeps that thread, and
 * a new one carries on with the others. So a probe that never returns costs one thread, once. */
#ifndef AGENT_SOURCES_CREW_H
#define AGENT_SOURCES_CREW_H

#include "agent/sources/probe.h"
#include "model_rt/fault.h"

/* Fails if the list, which may be null, names what is no probe. */
bool crew_check_skip(const char *list, struct fault *why);

/* Keeps `settings`. */
bool crew_prepare(const struct probe_settings *settings, struct fault *why);

/* Sets going the probes that run every tick, or all. One that is still at work is left to it. */
void crew_send(bool all);

/* Waits up to `ms` for the probes that run every tick, or for all that are not stuck. */
void crew_wait(bool all, int64_t ms);

/* Each probe's newest metrics, where the frame has none yet, and its health. */
void crew_collect(float frame[METRIC_COUNT], struct source_health health[PROBED_COUNT]);

/* Every probe's readings, for another thread than the tick. Null for one that does not finish
 * within a second. Until they are returned, those probes do not run. */
void crew_borrow_all(const struct readings *probes[PROBED_COUNT]);
void crew_return_all(const struct readings *const probes[PROBED_COUNT]);

#endif
