/* Writes alerts: the agents' findings, and the trainer's own. */
#ifndef TRAINER_ALERTS_ALERTS_H
#define TRAINER_ALERTS_ALERTS_H

#include "trainer/store/reports.h"

void alerts_take_finding(struct sql *sql, int64_t node, const picket_Report *report,
                         const struct sender *sender);

/* Asks the node's agent to close the findings that an operator has cleared. */
void alerts_add_clears(struct sql *sql, const picket_Report *report, picket_Ack *ack);

/* Closes what the node's other streams left open: only anomalies, or `all`. */
void alerts_close_earlier(struct sql *sql, int64_t node, uint64_t stream, bool all);

#define ALERT_SHARED "shared_service"
#define ALERT_SHARED_REMEDY "look at the storage, network, power and cooling that the nodes share"
#define ALERT_JOB_REMEDY "ask the job's owner; its nodes are not at fault"

/* A warning of the trainer's. `node` is 0 for one about a whole job, or many. */
struct own_alert {
    int64_t node;
    const char *kind, *message, *remedy;
    int64_t start_ms;
    const char *blame, *job, *device, *metrics; /* may be null; the last is JSON */
};

/* Returns its ID, or that of the one that is open for the same node, kind and job. */
int64_t alerts_raise(struct sql *sql, const struct own_alert *alert);
void alerts_close_own(struct sql *sql, int64_t node, const char *kind, int64_t now_ms);

#endif
