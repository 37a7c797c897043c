#include "agent/scoring/anomaly.h"

#include <math.h>
#include <stdio.h>

#include "proto/units.h"
#include "proto/wire.h"

enum { LONG_SAMPLES = 300 };

static enum metric_unit unit_of(const struct scorer *scorer, size_t model_metric)
{
    const size_t place = scorer->binding[model_metric];
    return place < scorer->metrics->count ? scorer->metrics->units[place] : UNIT_NONE;
}

static void explain(struct anomaly *anomaly, struct instant now, const struct scorer *scorer,
                    struct mrt_verdict verdict)
{
    struct mrt_cause causes[MRT_MAX_CAUSES];
    picket_Finding *details = &anomaly->details;
    anomaly->departure = scorer->detector->departure;
    details->score = verdict.score;
    details->threshold = verdict.threshold;
    details->causes_count = (pb_size_t)mrt_detector_explain(scorer->detector, causes);
    struct text message = TEXT_IN(details->message);
    for (size_t i = 0; i < details->causes_count; i++) {
        picket_Cause *cause = &details->causes[i];
        snprintf(cause->metric, sizeof cause->metric, "%s",
                 mrt_model_name(&scorer->model, causes[i].metric));
        cause->observed = causes[i].observed;
        cause->expected = causes[i].expected;
        text_add(&message, "%s", i ? "; " : "");
        describe_cause(&message, cause->metric, unit_of(scorer, causes[i].metric), cause->observed,
                       cause->expected);
    }
    if (details->causes_count && anomaly->age < LONG_SAMPLES) {
        anomaly->metric = scorer->binding[causes[0].metric];
        anomaly->normal = causes[0].expected;
        anomaly->abnormal = causes[0].observed;
    }
    findings_describe_anomaly(anomaly->findings, details);
    now.wall_ms = scorer->detector->time_ms; /* so that it starts at a sample's time */
    findings_raise(anomaly->findings, now,
                   &(struct evidence){RULE_anomaly, .weight = AS_BLAME_UNKNOWN}, details->message);
}

static void begin(struct anomaly *anomaly, struct instant now, const struct scorer *scorer,
                  struct mrt_verdict verdict)
{
    *anomaly = (struct anomaly){.findings = anomaly->findings,
                                .open = true,
                                .job = scorer->job,
                                .metric = METRICS_MAX,
                                .details = {.model = scorer->model.id}};
    if (scorer->model.id)
        snprintf(anomaly->details.kernel, sizeof anomaly->details.kernel, "%s",
                 scorer->kernel->name);
    explain(anomaly, now, scorer, verdict);
}

/* The baseline drifts, so a long alert ends by itself. That is no repair: while its first metric is
 * nearer to its worst than to what was normal, and the job is the same, the finding stays. */
static bool lasts(const struct anomaly *anomaly, const struct scorer *scorer, const float *sample)
{
    const uint32_t metric = anomaly->metric;
    return anomaly->age >= LONG_SAMPLES && anomaly->job == scorer->job &&
           metric < scorer->metrics->count && scorer->metrics->kinds[metric] == MRT_LEVEL &&
           fabsf(sample[metric] - anomaly->abnormal) < fabsf(sample[metric] - anomaly->normal) &&
           findings_count(anomaly->findings, RULE_anomaly, NULL, 0);
}

void anomaly_follow(struct anomaly *anomaly, struct instant now, const struct scorer *scorer,
                    const float *sample, struct mrt_verdict verdict)
{
    if (!anomaly->open) {
        if (verdict.alert)
            begin(anomaly, now, scorer, verdict);
        return;
    }
    anomaly->age++;
    anomaly->open = verdict.alert || lasts(anomaly, scorer, sample);
    if (!anomaly->open) {
        findings_close(anomaly->findings, now, RULE_anomaly, NULL, 0, "the score is calm");
        return;
    }
    /* The furthest sample explains it best. The score would not do: it jumps again as a fault ends,
     * when all values are back to normal. One that the operator has cleared stays closed. */
    if (scorer->detector->departure > anomaly->departure &&
        findings_count(anomaly->findings, RULE_anomaly, NULL, 0)) {
        explain(anomaly, now, scorer, verdict);
        anomaly->unreported = true;
    }
    /* The trainer hears of a worse moment with the window's second half, then with each summary's
     * worth of samples. */
    if (anomaly->age == ANOMALY_SIDE_SAMPLES ||
        (anomaly->unreported && anomaly->age % WIRE_SUMMARY_SAMPLES == 0)) {
        findings_report_again(anomaly->findings, RULE_anomaly);
        anomaly->unreported = false;
    }
}
