/* The changes of alerts that come with the passing of time. */
#ifndef TRAINER_ALERTS_CHECKS_H
#define TRAINER_ALERTS_CHECKS_H

#include "trainer/store/store.h"

enum { ALERTS_CHECK_EVERY_MS = 3000 };

/* One transaction: runs each kind's check, ends silences, and settles and forms storms. `starting`
 * is true for the first, and for the first after a failure. */
bool alerts_check(struct sql *sql, int64_t now_ms, bool starting, struct error *err);

#endif
