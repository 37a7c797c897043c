/* A file for node_exporter's textfile collector. A thread of its own writes it beside its place and
 * renames it, so a reader never sees half, and a stalled disk never holds up a tick. */
#ifndef AGENT_OUTPUTS_TEXTFILE_H
#define AGENT_OUTPUTS_TEXTFILE_H

#include "agent/sources/core/probe.h"
#include "common/error.h"
#include "proto/catalogue.h"

/* Keeps `path`, and writes the file once. Until then the others do nothing. */
bool textfile_start(const struct probe_settings *settings, struct error *err);

/* For the tick: has it written anew, with this frame. */
void textfile_refresh(const float sample[METRIC_COUNT]);

/* Has it written a last time, with the state `silent`, and waits a moment for that. */
void textfile_finish(void);

#endif
