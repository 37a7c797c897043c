/* An agent's findings as alerts. The agent decides when one opens, changes and closes. */
#ifndef TRAINER_ALERTS_FROM_AGENTS_H
#define TRAINER_ALERTS_FROM_AGENTS_H

#include "trainer/alerts/batch.h"
#include "trainer/store/reports.h"

void alerts_take_finding(const struct alert_batch *batch, int64_t node, const picket_Report *report,
                         const struct sender *sender);

/* Closes what the node's other streams left open: only anomalies, or `all`. */
void alerts_close_earlier(const struct alert_batch *batch, int64_t node, uint64_t stream, bool all);

/* Before the report of a node that was silent is stored. What an operator has closed in the
 * meantime is still open on the node, so it becomes clearing. */
void alerts_resume_clears(const struct alert_batch *batch, int64_t node, uint64_t stream);

/* Asks the node's agent to close the findings whose alerts are clearing. */
void alerts_add_clears(const struct alert_batch *batch, const picket_Report *report,
                       picket_Ack *ack);

#endif
