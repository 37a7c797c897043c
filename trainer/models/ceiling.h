/* Holds the fleet to the rate of false alerts that its models promise, by scaling their thresholds.
 */
#ifndef TRAINER_MODELS_CEILING_H
#define TRAINER_MODELS_CEILING_H

#include "trainer/store/store.h"

/* The scale is never below 1, so a model is never more eager than it was calibrated and checked. */
#define CEILING_MOST_SCALE 2.0

struct ceiling_settings {
    double false_alerts; /* a node-day */
    int64_t keep_ms;     /* for how long closed alerts can be counted */
};

/* Gathers evidence, and takes each group's scale a step up or down if there is enough. */
bool ceiling_hold(struct sql *sql, struct ceiling_settings settings, int64_t now_ms,
                  struct error *err);

#endif
