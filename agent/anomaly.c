#include "agent/anomaly.h"

#include <stdio.h>

#include "proto/describe.h"
#include "proto/host/log.h"
#include "proto/wire.h"

static void explain(struct anomaly *anomaly, const struct scorer *scorer,
                    struct mrt_verdict verdict)
{
    struct mrt_cause causes[MRT_MAX_CAUSES];
    picket_Finding *finding = &anomaly->finding;
    anomaly->departure = scorer->detector->departure;
    finding->score = verdict.score;
    finding->threshold = verdict.threshold;
    finding->causes_count = (pb_size_t)mrt_detector_explain(scorer->detector, causes);
    struct text message = TEXT_IN(finding->message);
    for (size_t i = 0; i < finding->causes_count; i++) {
        picket_Cause *cause = &finding->causes[i];
        snprintf(cause->metric, sizeof cause->metric, "%s",
                 mrt_model_name(&scorer->model, causes[i].metric));
        cause->observed = causes[i].observed;
        cause->expected = causes[i].expected;
        text_add(&message, "%s", i ? "; " : "");
        describe_cause(&message, cause->metric, cause->observed, cause->expected);
    }
}

static void open_finding(struct anomaly *anomaly, const struct scorer *scorer,
                         struct mrt_verdict verdict)
{
    picket_Finding *finding = &anomaly->finding;
    *finding = (picket_Finding){
        .id = finding->id + 1,
        .kind = "anomaly",
        .severity = picket_Severity_SEVERITY_WARNING,
        .start_ms = scorer->detector->time_ms,
        .model = scorer->model.id,
    };
    if (finding->model)
        snprintf(finding->kernel, sizeof finding->kernel, "%s", scorer->kernel->name);
    explain(anomaly, scorer, verdict);
    anomaly->age = 0;
    log_line("finding %u opened: anomaly, score %.2f over a threshold of %.2f: %s", finding->id,
             (double)verdict.score, (double)verdict.threshold, finding->message);
}

struct anomaly_news anomaly_follow(struct anomaly *anomaly, const struct scorer *scorer,
                                   struct mrt_verdict verdict)
{
    picket_Finding *finding = &anomaly->finding;
    const bool was_open = anomaly->open;
    anomaly->open = verdict.alert;
    if (verdict.alert && !was_open) {
        open_finding(anomaly, scorer, verdict);
        return (struct anomaly_news){true, true, ANOMALY_SIDE_SAMPLES};
    }
    struct anomaly_news news = {0};
    if (!was_open)
        return news;

    anomaly->age++;
    if (!verdict.alert) {
        finding->end_ms = scorer->detector->time_ms;
        log_line("finding %u closed after %llu samples", finding->id,
                 (unsigned long long)anomaly->age);
        news.changed = news.due = true;
    } else if (scorer->detector->departure > anomaly->departure) {
        /* The furthest sample explains it best. The score would not do: it jumps again as a fault
         * ends, when all values are back to normal. */
        explain(anomaly, scorer, verdict);
        news.changed = anomaly->unreported = true;
    }
    /* The trainer hears of a worse moment with the window's second half, then with each summary's
     * worth of samples. */
    news.due |= anomaly->age == ANOMALY_SIDE_SAMPLES ||
                (anomaly->unreported && anomaly->age % WIRE_SUMMARY_SAMPLES == 0);
    anomaly->unreported &= !news.due;
    if (news.due && anomaly->age <= ANOMALY_SIDE_SAMPLES)
        news.window_samples = ANOMALY_SIDE_SAMPLES + (size_t)anomaly->age;
    return news;
}
