/* Writes alerts: the agents' findings, and the trainer's own. */
#ifndef TRAINER_STORE_ALERTS_H
#define TRAINER_STORE_ALERTS_H

#include "trainer/store/reports.h"

void alerts_take_finding(struct sql *sql, int64_t node, const picket_Report *report,
                         const struct sender *sender);

/* Asks the node's agent to close the findings that an operator has cleared. */
void alerts_add_clears(struct sql *sql, const picket_Report *report, picket_Ack *ack);

/* Closes what the node's other streams left open: only anomalies, or `all`. */
void alerts_close_earlier(struct sql *sql, int64_t node, uint64_t stream, bool all);

/* A warning of the trainer's, unless the node has one of that kind open. */
void alerts_raise_own(struct sql *sql, int64_t node, const char *kind, const char *message,
                      const char *remedy, int64_t now_ms);
void alerts_close_own(struct sql *sql, int64_t node, const char *kind, int64_t now_ms);

#endif
