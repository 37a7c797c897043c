/* Models that the fleet has outgrown: of an older format, or without a metric that agents now send.
 * After each call, check the `sql`. */
#ifndef TRAINER_STORE_OUTDATED_H
#define TRAINER_STORE_OUTDATED_H

#include "trainer/store/store.h"

/* For a report with a summary, within the caller's transaction. Returns whether that has the
 * group's first reading of a metric that its model lacks. Only a first reading counts, so a metric
 * that training leaves out does not cause one training after another. */
bool outdated_note_metrics(struct sql *sql, const picket_Report *report, size_t metrics);

/* Whether the group's current model is outdated, and none that is not has been published since. If
 * one has, it is on trial, has failed that, or was rolled back: none is a reason for haste. */
bool group_is_outdated(struct sql *sql, const char *group);

#endif
