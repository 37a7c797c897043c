/* Starts the CSV files that the agent writes. Each returns a descriptor, or -1. A path of "-" is
 * stdout. */
#ifndef AGENT_RECORDING_H
#define AGENT_RECORDING_H

#include "proto/metric_table.h"

int recording_start_history(const char *path, const struct metric_table *metrics,
                            struct error *err);
int recording_start_scores(const char *path, struct error *err);

#endif
