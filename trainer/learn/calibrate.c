/* Each node's baseline and thresholds. The agent's own detector runs over the node's samples, so
 * they describe the quantized networks. Thresholds come from samples that neither the networks nor
 * the baseline had learned from. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/log.h"
#include "model_rt/base/triangle.h"
#include "model_rt/detect/detector.h"
#include "trainer/learn/draft.h"
#include "trainer/learn/ranks.h"
#include "trainer/learn/threshold.h"
#include "trainer/util/alloc.h"

/* A node with fewer samples does as well by warming up on its own. */
enum { BASELINE_MIN_SAMPLES = 2 * MRT_WARM_UP_SAMPLES };

/* While the real one is being found, and for job records where the history had none. */
#define PROVISIONAL_THRESHOLD 2.0F

/* A node-day. Notices wake nobody, so the dial is not for them. */
#define NOTICES 0.2

/* Some of what Refine drops is rare but healthy. So a node's dropped samples may together add this
 * share to its variance: if they are few, each widens it along its own direction, and if many, each
 * counts for little. */
#define DROPPED_VARIANCE 0.1F

struct mrt_detector *draft_detector(const struct draft *draft, const struct mrt_baseline *baseline)
{
    const struct mrt_model *model = &draft->model;
    return mrt_detector_init(must_alloc(mrt_detector_bytes(model), 1), model, baseline,
                             mrt_kernel_pick(mrt_cpu_features()));
}

static struct mrt_term_verdict step(const struct draft *draft, struct mrt_detector *detector,
                                    const struct series *series, size_t sample, enum mrt_mode mode,
                                    const float *values)
{
    return mrt_detector_step(detector, series->times[sample],
                             mode == MRT_WITH_JOBS ? series->jobs[sample] : MRT_NO_JOB_RECORDS,
                             values ? values : series->values + sample * draft->model.metrics)
        .terms[MRT_TERM_PATTERNS];
}

static void fit(const struct draft *draft, struct mrt_detector *detector,
                const struct series *series, const struct view *view, size_t first, size_t end,
                enum mrt_mode mode)
{
    const float outlier_weight =
        (float)view->dropped_count / (float)series->count / DROPPED_VARIANCE;
    for (size_t i = first; i < end; i++) {
        const float *dropped = view->dropped ? view->dropped[i] : NULL;
        mrt_detector_weigh_outliers(detector, dropped ? outlier_weight : 0);
        step(draft, detector, series, i, mode, dropped);
    }
}

static void trace_held(struct draft *draft, size_t node, struct mrt_baseline baseline,
                       enum mrt_mode mode, struct trace *trace)
{
    const struct series *series = &draft->dataset->series[node];
    const size_t first = draft->views[node].held_from;
    for (size_t i = 0; i < MRT_MODES; i++)
        baseline.thresholds[i] = PROVISIONAL_THRESHOLD;
    struct mrt_detector *detector = draft_detector(draft, &baseline);
    DRAFT_NEW(draft, trace->scores, series->count - first);
    DRAFT_NEW(draft, trace->instants, series->count - first);
    for (size_t i = first; i < series->count; i++) {
        const struct mrt_term_verdict verdict = step(draft, detector, series, i, mode, NULL);
        if (!isnan(verdict.score)) {
            trace->scores[trace->count] = verdict.score;
            trace->instants[trace->count++] = verdict.instant;
        }
    }
    free(detector);
}

static struct mrt_baseline fit_node(struct draft *draft, size_t node,
                                    struct trace *traces[MRT_MODES])
{
    const struct series *series = &draft->dataset->series[node];
    const struct view *view = &draft->views[node];
    const enum mrt_mode best = /* a scheduler may have come to the node after its first samples */
        series->jobs[view->held_from] == MRT_NO_JOB_RECORDS ? MRT_WITHOUT_JOBS : MRT_WITH_JOBS;
    struct mrt_detector *detector = draft_detector(draft, NULL);
    mrt_detector_fit(detector, view->center, view->scale);
    fit(draft, detector, series, view, 0, view->held_from, best);
    struct mrt_baseline baseline;
    mrt_detector_baseline(detector, series->node, &baseline);
    for (enum mrt_mode mode = 0; mode <= best; mode++)
        trace_held(draft, node, baseline, mode, &traces[mode][node]);
    fit(draft, detector, series, view, view->held_from, series->count, best);

    mrt_detector_baseline(detector, series->node, &baseline);
    baseline.center = view->center;
    baseline.scale = view->scale;
    baseline.mean = draft_keep(draft, baseline.mean, baseline.channels);
    baseline.level_cov = draft_keep(draft, baseline.level_cov, mrt_triangle(baseline.channels));
    baseline.residual_cov =
        draft_keep(draft, baseline.residual_cov, mrt_triangle(baseline.channels));
    free(detector);
    return baseline;
}

static float *share_floats(struct draft *draft, const float *floats, size_t count, size_t node)
{
    float *all = ranks_is_mine(node) ? (float *)floats : DRAFT_NEW(draft, all, count);
    ranks_share(all, count * sizeof *all, node);
    return all;
}

/* From the rank that fitted it. */
static void share_node(struct draft *draft, size_t node, struct mrt_baseline *b,
                       struct trace *traces[MRT_MODES])
{
    ranks_share(b, sizeof *b, node);
    if (!b->samples)
        return;
    b->node = draft->dataset->series[node].node;
    b->center = draft->views[node].center;
    b->scale = draft->views[node].scale;
    b->mean = share_floats(draft, b->mean, b->channels, node);
    b->level_cov = share_floats(draft, b->level_cov, mrt_triangle(b->channels), node);
    b->residual_cov = share_floats(draft, b->residual_cov, mrt_triangle(b->channels), node);
    for (size_t mode = 0; mode < MRT_MODES; mode++) {
        struct trace *trace = &traces[mode][node];
        ranks_share(&trace->count, sizeof trace->count, node);
        trace->scores = share_floats(draft, trace->scores, trace->count, node);
        trace->instants = share_floats(draft, trace->instants, trace->count, node);
    }
}

static void set_thresholds(struct draft *draft, enum mrt_mode mode, struct trace *traces,
                           struct mrt_baseline *baselines, size_t count)
{
    struct mrt_tuning *tuning = &draft->model.tuning;
    const double day = (double)DAY_MS / draft->model.interval_ms;
    const bool warns = mrt_model_has_role(&draft->model, MRT_UNKNOWN);
    const double a_day = warns ? draft->training->false_alerts : NOTICES,
                 rate = fmin(a_day / day, 0.1);
    const struct calibration result =
        calibrate(traces, count, &tuning->alerts[mode], rate, mrt_default_tuning.thresholds[mode]);
    tuning->sigmas = (float)sqrt(-2 * log(rate));
    const struct mrt_file *base = draft->training->base;
    tuning->thresholds[mode] = result.samples ? result.threshold
                               : base         ? base->model.tuning.thresholds[mode]
                                              : PROVISIONAL_THRESHOLD;
    for (size_t i = 0; i < count; i++)
        baselines[i].thresholds[mode] =
            result.samples ? traces[i].threshold : tuning->thresholds[mode];
    if (mode == MRT_WITHOUT_JOBS)
        draft->model.calibrated = result.samples;
    if (!result.samples)
        return;
    log_line("threshold %s job records: %.2f, for %g %s a node-day; it raises %zu in "
             "%.3g held-back node-days%s",
             mode == MRT_WITH_JOBS ? "with" : "without", (double)result.threshold, a_day,
             warns ? "false alerts" : "notices", result.alerts, (double)result.samples / day,
             result.extrapolated ? ", too few to show that rate, so it is extrapolated" : "");
}

size_t draft_calibrate(struct draft *draft, struct mrt_baseline *baselines)
{
    const size_t nodes = draft->dataset->count;
    struct progress *progress = draft->training->progress;
    struct trace *traces[MRT_MODES];
    for (size_t mode = 0; mode < MRT_MODES; mode++)
        DRAFT_NEW(draft, traces[mode], nodes);
    size_t count = 0;
    progress_begin(progress, "calibrating", nodes);
    for (size_t node = 0; node < nodes && !progress->stopped; node++) {
        if (ranks_is_mine(node) && draft->dataset->series[node].count >= BASELINE_MIN_SAMPLES)
            baselines[node] = fit_node(draft, node, traces);
        progress_update(progress, node + 1);
    }
    if (progress->stopped)
        return 0;
    for (size_t node = 0; node < nodes; node++) {
        share_node(draft, node, &baselines[node], traces);
        baselines[count] = baselines[node];
        for (size_t mode = 0; mode < MRT_MODES; mode++)
            traces[mode][count] = traces[mode][node];
        count += baselines[node].samples != 0;
    }
    if (count < nodes)
        log_line(
            "%zu of %zu nodes have too few samples for a baseline (%d); each will warm up its own",
            nodes - count, nodes, BASELINE_MIN_SAMPLES);
    for (enum mrt_mode mode = 0; mode < MRT_MODES; mode++)
        set_thresholds(draft, mode, traces[mode], baselines, count);
    return count;
}
