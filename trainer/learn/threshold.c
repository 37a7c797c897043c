#include "trainer/learn/threshold.h"

#include <stdlib.h>

#include "model_rt/detect/alert.h"
#include "trainer/util/alloc.h"
#include "trainer/util/statistics.h"

/* Fewer alerts than this cannot be counted against a rate. */
#define COUNTABLE 2.0

/* Smoothed scores are independent only about this far apart. */
#define EPISODE_SAMPLES 8.0

/* Where noise floors keep the ordinary score below this, the least threshold falls with it. */
#define QUIET_SCORE 0.55F

/* The share of time under alert is capped too, or one endless alert would meet any rate. */
#define MOST_TIME_ALERTING 0.08

/* Beyond this, the held-back samples are taken to hold real faults. */
#define MOST_LIMIT_FACTOR 2.0F

struct alert_counts {
    size_t alerts, alerting;
};

static struct alert_counts count_alerts_at(const struct trace *traces, size_t count,
                                           mrt_alert_stepper *step,
                                           const struct mrt_alert_rule *rule, float factor)
{
    struct alert_counts counts = {0};
    for (const struct trace *trace = traces; trace < traces + count; trace++) {
        struct mrt_alert alert = {0};
        for (size_t i = 0; i < trace->count; i++) {
            counts.alerts += step(&alert, rule, trace->scores[i], trace->instants[i],
                                  factor * trace->threshold) == MRT_OPENED;
            counts.alerting += alert.open;
        }
    }
    return counts;
}

/* Puts each node's ordinary score in its `threshold`, drawn halfway to the fleet's, which it
 * returns. */
static float find_units(struct trace *traces, size_t count)
{
    float *units = must_alloc(count, sizeof *units);
    size_t scored = 0;
    for (struct trace *trace = traces; trace < traces + count; trace++) {
        float *scores = must_alloc(trace->count, sizeof *scores);
        for (size_t i = 0; i < trace->count; i++)
            scores[i] = trace->scores[i];
        trace->threshold = fmaxf(quantile(scores, trace->count, 0.5), 1e-3F);
        if (trace->count)
            units[scored++] = trace->threshold;
        free(scores);
    }
    const float fleet = quantile(units, scored, 0.5);
    for (struct trace *trace = traces; trace < traces + count; trace++)
        trace->threshold = trace->count ? sqrtf(trace->threshold * fleet) : fleet;
    free(units);
    return fleet;
}

struct calibration calibrate(struct trace *traces, size_t count, const struct mrt_alert_rule *rule,
                             double rate, float least)
{
    struct calibration result = {find_units(traces, count)};
    for (size_t i = 0; i < count; i++)
        result.samples += traces[i].count;
    if (!result.samples)
        return result;
    least *= fminf(fmaxf(result.threshold / QUIET_SCORE, 0.6F), 1);

    /* Down from the top, since the count of alerts falls again once they run together. */
    const double samples = (double)result.samples, allowed = fmax(rate * samples, COUNTABLE);
    float factor = 100;
    while (factor > 1) {
        const struct alert_counts counts =
            count_alerts_at(traces, count, mrt_alert_step, rule, 0.97F * factor);
        if ((double)counts.alerts > allowed ||
            (double)counts.alerting > MOST_TIME_ALERTING * samples)
            break;
        factor *= 0.97F;
    }
    /* Beyond what the samples show, the tail is taken to fall as a normal one does. */
    result.extrapolated = rate * samples < COUNTABLE;
    const double shown = fmin(EPISODE_SAMPLES * (COUNTABLE + 1) / samples, 0.1);
    if (result.extrapolated)
        factor = 1 + (factor - 1) * (float)sqrt(fmax(log(EPISODE_SAMPLES * rate) / log(shown), 1));

    for (size_t i = 0; i < count; i++)
        traces[i].threshold = fmaxf(factor * traces[i].threshold, least);
    result.threshold = fmaxf(factor * result.threshold, least);
    result.alerts = count_alerts_at(traces, count, mrt_alert_step, rule, 1).alerts;
    return result;
}

struct calibration calibrate_limits(struct trace *traces, size_t count,
                                    const struct mrt_alert_rule *rule, double rate)
{
    struct calibration result = {.threshold = 1};
    for (size_t i = 0; i < count; i++) {
        result.samples += traces[i].count;
        traces[i].threshold = 1; /* the scores are in limits already */
    }
    result.extrapolated = rate * (double)result.samples < COUNTABLE;
    for (;;) {
        result.alerts =
            count_alerts_at(traces, count, mrt_alert_step_lasting, rule, result.threshold).alerts;
        if ((double)result.alerts <= fmax(rate * (double)result.samples, COUNTABLE) ||
            result.threshold >= MOST_LIMIT_FACTOR)
            return result;
        result.threshold = fminf(1.03F * result.threshold, MOST_LIMIT_FACTOR);
    }
}
