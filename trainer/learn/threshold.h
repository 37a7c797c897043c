/* Turns the operator's dial, false alerts per node-day, into thresholds. */
#ifndef TRAINER_LEARN_THRESHOLD_H
#define TRAINER_LEARN_THRESHOLD_H

#include "model_rt/format/model.h"

/* One node's scores on held-back samples, which are taken to be healthy. */
struct trace {
    float *scores, *instants;
    size_t count; /* may be 0 */
    float threshold;
};

struct calibration {
    float threshold; /* the fleet's; NaN if there were no scores */
    size_t samples, alerts;
    bool extrapolated; /* the samples are too few to show so low a rate */
};

/* Sets each trace's threshold. `rate` is in alerts per sample. None falls far below `least`: a
 * score of 1 is a typical sample, and nothing near it is an anomaly, however quiet the past. */
struct calibration calibrate(struct trace *traces, size_t count, const struct mrt_alert_rule *rule,
                             double rate, float least);

/* The least factor on limits, from 1 to a bound, that keeps their alerts within the rate. It is
 * returned as the threshold. */
struct calibration calibrate_limits(struct trace *traces, size_t count,
                                    const struct mrt_alert_rule *rule, double rate);

#endif
