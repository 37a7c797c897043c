/* JSON lines, for a log collector: a line for each change of a finding, and for each summary. */
#ifndef AGENT_OUTPUTS_EVENTS_H
#define AGENT_OUTPUTS_EVENTS_H

#include "agent/state/finding.h"
#include "proto/metric_table.h"

/* Starts zeroed, and then writes nothing. The lines go through the async writer, so they never
 * block. */
struct events {
    const char *node;
    int fd;
};

/* Appends to `path`; "-" is stdout. */
bool events_open(struct events *events, const char *path, const char *node, struct error *err);

void events_finding(const struct events *events, const struct finding *finding,
                    const picket_Finding *anomaly);
void events_summary(const struct events *events, const struct metric_table *metrics,
                    const picket_Summary *summary, picket_State state);

#endif
