/* Makes a model bear the stretches that operators have called false alerts. Having been learned
 * from is not enough for a short one, so the variances widen in its direction, and in no other,
 * until it stays well under the threshold. */
#include <math.h>
#include <stdlib.h>

#include "common/log.h"
#include "model_rt/detect/detector.h"
#include "trainer/learn/draft.h"
#include "trainer/util/alloc.h"

/* An alert's cause begins some samples before it opens. */
enum { ONSET_SAMPLES = 16, LEAD_SAMPLES = 200, ROUNDS = 14 };

#define LOUD 0.75F /* of the threshold */
#define FIRST_SHARE 0.005F
#define GROWTH 1.8F

static void widen_covariance(const float *packed, const float *deviations, size_t n, float share)
{
    float *cov = (float *)packed; /* the draft's own */
    for (size_t col = 0; col < n; col++)
        for (size_t row = col; row < n; row++, cov++)
            *cov += isnan(deviations[row] + deviations[col])
                        ? 0
                        : share * deviations[row] * deviations[col];
}

static void widen_variances(const float *variances, const float *channels, const float *mean,
                            size_t n, float share)
{
    for (size_t i = 0; i < n; i++)
        ((float *)variances)[i] =
            fmaxf(variances[i], share * (channels[i] - mean[i]) * (channels[i] - mean[i]));
}

/* A job is held against its pattern, so that is widened, for the whole fleet. */
static void widen(const struct mrt_detector *d, const struct mrt_baseline *baseline, bool in_job,
                  float share, size_t loud)
{
    const size_t n = baseline->channels;
    const struct mrt_pattern *pattern = &d->model->patterns[d->pattern];
    widen_covariance(baseline->residual_cov, d->deviations.residual, n, share / (float)loud);
    if (!in_job) {
        widen_covariance(baseline->level_cov, d->deviations.level, n, share / (float)loud);
    } else if (d->reference == d->job_baseline.mean) {
        widen_variances(pattern->within, d->channels, d->job_baseline.mean, n, share);
    } else {
        pattern =
            d->reference == pattern->mean ? pattern : mrt_likeliest_pattern(d->model, d->channels);
        widen_variances(pattern->variance, d->channels, pattern->mean, n, share);
    }
}

/* Returns how many samples are loud. With a `share`, widens for each of the `expected`. */
static size_t listen(const struct draft *draft, const struct span *span,
                     const struct mrt_baseline *baseline, float share, size_t expected)
{
    const struct series *series = &draft->dataset->series[span->node];
    const float **dropped = draft->views[span->node].dropped;
    struct mrt_detector *d = draft_detector(draft, baseline);
    size_t loud = 0;
    for (size_t i = span->first > LEAD_SAMPLES ? span->first - LEAD_SAMPLES : 0; i < span->end;
         i++) {
        const float *values = dropped && dropped[i] && i >= span->first
                                  ? dropped[i]
                                  : series->values + i * draft->model.metrics;
        const struct mrt_verdict verdict =
            mrt_detector_step(d, series->times[i], series->jobs[i], values);
        if (i < span->first || !(verdict.score > LOUD * verdict.threshold &&
                                 verdict.instant > LOUD * verdict.threshold))
            continue;
        loud++;
        if (share > 0)
            widen(d, baseline, series->jobs[i] != MRT_NO_JOB_RECORDS, share, expected);
    }
    free(d);
    return loud;
}

static bool excuse(const struct draft *draft, size_t node, const struct annotation *annotation,
                   const struct mrt_baseline *baseline)
{
    const struct series *series = &draft->dataset->series[node];
    struct span span = {node};
    while (span.first < series->count &&
           series->times[span.first] <
               annotation->start_ms - ONSET_SAMPLES * draft->dataset->interval_ms)
        span.first++;
    for (span.end = span.first;
         span.end < series->count && series->times[span.end] <= annotation->end_ms;)
        span.end++;
    if (span.first == span.end || !baseline)
        return span.first == span.end;
    size_t loud = listen(draft, &span, baseline, 0, 0);
    for (int round = 0; loud && round < ROUNDS; round++) {
        listen(draft, &span, baseline, FIRST_SHARE * powf(GROWTH, (float)round), loud);
        loud = listen(draft, &span, baseline, 0, 0);
    }
    return !loud;
}

void draft_apply_feedback(const struct draft *draft, const struct mrt_baseline *baselines,
                          size_t count)
{
    for (size_t node = 0, next = 0; node < draft->dataset->count; node++) {
        const struct series *series = &draft->dataset->series[node];
        const bool fitted = next < count && baselines[next].node == series->node;
        for (size_t i = 0; i < series->annotation_count; i++)
            if (series->annotations[i].pattern == ANNOTATION_HEALTHY &&
                !excuse(draft, node, &series->annotations[i], fitted ? &baselines[next] : NULL))
                log_line("warning: a stretch of %s that is labelled false may alert again: %s",
                         series->node,
                         fitted ? "it is too far from all else"
                                : "the node has sent too few samples");
        next += fitted;
    }
}
