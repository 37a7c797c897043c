/* The alerts that the comparison of peers raises. That keeps what it knows in memory, so after a
 * start it reads the past again, and finds some things for the second time. */
#ifndef TRAINER_ALERTS_COMPARISON_H
#define TRAINER_ALERTS_COMPARISON_H

#include "proto/picket.pb.h"
#include "trainer/alerts/life_cycle.h"

/* At a start: its open alerts become unconfirmed. Returns when the oldest began, or `now_ms`. */
int64_t alerts_unconfirm(struct sql *sql, int64_t now_ms);

/* It has found this, with evidence up to `evidence_ms`. That opens nothing if the same alert was
 * closed since then, by an operator or before the start. */
void alerts_confirm(const struct alert_batch *batch, const struct new_alert *alert,
                    int64_t evidence_ms);

/* It no longer finds this. Only the alert's kind and node count, and its job unless the kind is
 * KIND_ACROSS_JOBS. */
void alerts_withdraw(const struct alert_batch *batch, const struct new_alert *alert,
                     int64_t end_ms);

/* It has caught up with the present, so what it has not found again is over. */
void alerts_withdraw_unconfirmed(const struct alert_batch *batch);

/* Those that are open. */
void alerts_visit_stragglers(struct sql *sql,
                             void (*visit)(void *context, const struct new_alert *alert),
                             void *context);

/* Tells the report's agent if its node is known to be slow, and no storm explains that. */
void alerts_add_slowness(const struct alert_batch *batch, const picket_Report *report,
                         picket_Ack *ack);

#endif
