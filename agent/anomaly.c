#include "agent/anomaly.h"

#include <stdio.h>

#include "agent/rules/findings.h"
#include "agent/status.h"
#include "proto/describe.h"
#include "proto/wire.h"

static void explain(struct anomaly *anomaly, const struct scorer *scorer,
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
        describe_cause(&message, cause->metric, cause->observed, cause->expected);
    }
    status_lock()->anomaly = *details;
    status_unlock();
    findings_raise(&(struct evidence){RULE_anomaly, .time_ms = scorer->detector->time_ms}, "%s",
                   details->message);
}

static void begin(struct anomaly *anomaly, const struct scorer *scorer, struct mrt_verdict verdict)
{
    *anomaly = (struct anomaly){.open = true, .details = {.model = scorer->model.id}};
    if (scorer->model.id)
        snprintf(anomaly->details.kernel, sizeof anomaly->details.kernel, "%s",
                 scorer->kernel->name);
    explain(anomaly, scorer, verdict);
}

void anomaly_follow(struct anomaly *anomaly, const struct scorer *scorer,
                    struct mrt_verdict verdict)
{
    if (!anomaly->open) {
        if (verdict.alert)
            begin(anomaly, scorer, verdict);
        return;
    }
    anomaly->age++;
    anomaly->open = verdict.alert;
    if (!verdict.alert) {
        findings_close(RULE_anomaly, NULL, 0, "the score is calm");
        return;
    }
    /* The furthest sample explains it best. The score would not do: it jumps again as a fault ends,
     * when all values are back to normal. One that the operator has cleared stays closed. */
    if (scorer->detector->departure > anomaly->departure &&
        findings_are_open(RULE_anomaly, NULL, 0)) {
        explain(anomaly, scorer, verdict);
        anomaly->unreported = true;
    }
    /* The trainer hears of a worse moment with the window's second half, then with each summary's
     * worth of samples. */
    if (anomaly->age == ANOMALY_SIDE_SAMPLES ||
        (anomaly->unreported && anomaly->age % WIRE_SUMMARY_SAMPLES == 0)) {
        findings_retell(RULE_anomaly);
        anomaly->unreported = false;
    }
}
