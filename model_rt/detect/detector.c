#include "model_rt/detect/detector.h"

#include "model_rt/base/maths.h"
#include "model_rt/detect/signal.h"

static const uint32_t stage_samples[] = {
    [MRT_SCALING] = MRT_WARM_UP_SAMPLES / 4,
    [MRT_FITTING] = MRT_WARM_UP_SAMPLES / 2,
    [MRT_CALIBRATING] = MRT_WARM_UP_SAMPLES / 4,
    [MRT_WATCHING] = 0,
};

/* Being unlike every known job takes a score to this share of the threshold at most. */
#define NOVELTY_SHARE 0.45F

/* In deviations: a job whose first samples are further from a pattern does not match it. */
#define WORST_FIT 1.25F

/* An alert that has been open for longer than both of these is overdue: the baseline then drifts
 * faster, so that the alert cannot hide the next fault. */
enum { OVERDUE_SAMPLES = 50, OVERDUE_MS = 12 * 3600 * 1000 };

static struct mrt_detector *lay_out(struct mrt_arena *arena, const struct mrt_model *model,
                                    const struct mrt_kernel *kernel)
{
    struct mrt_detector *placed = mrt_take(arena, 1, sizeof *placed);
    struct mrt_detector d = {.model = model};
    const size_t n = model->shape.channels;
    d.values = mrt_take_floats(arena, model->metrics);
    d.signals = mrt_take_floats(arena, model->metrics);
    d.standard = mrt_take_floats(arena, model->metrics);
    float **vectors[] = {&d.channels, &d.prediction, &d.contributions, &d.deviations.level,
                         &d.deviations.residual};
    for (size_t i = 0; i < sizeof vectors / sizeof *vectors; i++)
        *vectors[i] = mrt_take_floats(arena, n);
    mrt_online_baseline_lay_out(&d.node_baseline, model, arena);
    mrt_net_lay_out(&d.net, &model->shape, kernel, arena);
    mrt_segment_lay_out(&d.segment, n, arena);
    mrt_job_baseline_lay_out(&d.job_baseline, n, arena);
    d.reference = d.node_baseline.mean;
    if (placed)
        *placed = d;
    return placed;
}

size_t mrt_detector_bytes(const struct mrt_model *model)
{
    struct mrt_arena counter = {0};
    lay_out(&counter, model, mrt_kernel_pick(0));
    return counter.used;
}

static void use_pattern(struct mrt_detector *d, size_t pattern)
{
    d->pattern = (uint32_t)pattern;
    mrt_net_restart(&d->net, &d->model->patterns[pattern].network);
}

struct mrt_detector *mrt_detector_init(void *memory, const struct mrt_model *model,
                                       const struct mrt_baseline *baseline,
                                       const struct mrt_kernel *kernel)
{
    memset(memory, 0, mrt_detector_bytes(model));
    struct mrt_arena arena = {.base = memory};
    struct mrt_detector *d = lay_out(&arena, model, kernel);
    mrt_online_baseline_start(&d->node_baseline, baseline);
    use_pattern(d, 0);
    d->stage = baseline ? MRT_WATCHING : MRT_SCALING;
    d->stage_left = stage_samples[d->stage];
    return d;
}

void mrt_detector_fit(struct mrt_detector *d, const float *center, const float *scale)
{
    memcpy(d->node_baseline.center, center, d->model->metrics * sizeof *center);
    memcpy(d->node_baseline.scale, scale, d->model->metrics * sizeof *scale);
    d->stage = MRT_FITTING;
    d->stage_left = 0;
}

void mrt_detector_inherit_alert(struct mrt_detector *d)
{
    d->alert.open = true;
}

void mrt_detector_forget_alert(struct mrt_detector *d)
{
    d->alert = (struct mrt_alert){0};
    d->has_score = false;
}

/* Rounding noise becomes 0, so that a constant metric never drags the sums into subnormals. */
static float difference(float a, float b)
{
    return mrt_abs(a - b) < 1e-5F ? 0 : a - b;
}

/* Returns how many channels are present. */
static size_t measure_deviations(struct mrt_detector *d, bool predicted)
{
    size_t present = 0;
    mrt_online_baseline_adopt(&d->node_baseline, d->signals);
    mrt_standardise(d->node_baseline.center, d->node_baseline.scale, d->model->metrics, d->signals,
                    d->standard);
    mrt_merge(d->model, d->standard, d->channels);
    for (size_t i = 0; i < d->model->shape.channels; i++) {
        present += mrt_known(d->channels[i]);
        d->deviations.level[i] = difference(d->channels[i], d->node_baseline.mean[i]);
        d->deviations.residual[i] =
            predicted ? difference(d->channels[i], d->prediction[i] + d->node_baseline.bias[i])
                      : MRT_MISSING;
    }
    return present;
}

/* The features of twelve bursty samples can match any pattern, so each sample must also be near the
 * pattern's mean. */
static size_t match(const struct mrt_detector *d)
{
    const size_t pattern = mrt_match(d->model, d->segment.features);
    float terms[MRT_MAX_CHANNELS], total = 0;
    for (size_t i = 0; i < MRT_PREFIX_SAMPLES; i++)
        total += mrt_pattern_distance(d->model, &d->model->patterns[pattern],
                                      d->segment.prefix + i * d->segment.n, terms);
    return total <= WORST_FIT * MRT_PREFIX_SAMPLES ? pattern : 0;
}

static void follow_segment(struct mrt_detector *d, uint32_t job)
{
    const enum mrt_turn turn = mrt_segment_step(&d->segment, job, d->channels);
    if (turn == MRT_BEGAN) {
        mrt_job_baseline_forget(&d->job_baseline, d->model->shape.channels);
        /* One high sample at a change of job is no anomaly: a job's processes may start or end just
         * before its record does. */
        d->anomalous_at_start =
            job != MRT_NO_JOB_RECORDS && (d->alert.open || d->alert.evidence > 1);
    }
    const size_t pattern = turn == MRT_GOES_ON ? d->pattern : turn == MRT_DESCRIBED ? match(d) : 0;
    if (pattern != d->pattern)
        use_pattern(d, pattern);
}

static void predict(struct mrt_detector *d, bool predicted)
{
    const size_t n = d->model->shape.channels;
    float sample[MRT_MAX_CHANNELS];
    for (size_t i = 0; i < n; i++)
        sample[i] = mrt_known(d->channels[i]) ? d->channels[i] : 0;
    if (d->model->shape.layers) {
        mrt_net_step(&d->net, sample, d->prediction);
        return;
    }
    /* The built-in detector expects the recent average. Its steps are bounded, or one spike would
     * echo in the residual for long enough to open an alert. */
    for (size_t i = 0; i < n; i++) {
        const float step = mrt_max(mrt_min(0.5F * (sample[i] - d->prediction[i]), 2), -2);
        d->prediction[i] = predicted ? d->prediction[i] + step : sample[i];
    }
}

static float unwhitened(const struct mrt_whitener *whitener, const float *deviations, size_t i)
{
    return mrt_known(deviations[i])
               ? deviations[i] * deviations[i] / mrt_whitener_variance(whitener, i)
               : 0;
}

static float blend(float level_weight, float level, float residual)
{
    return level_weight * level + (1 - level_weight) * residual;
}

/* Each of the two returns the sample's score, and each channel's share of it in `terms`. */
static float judge_node(struct mrt_detector *d, float level, float residual, float *terms)
{
    const float weight = d->model->tuning.level_weight[MRT_WITHOUT_JOBS];
    for (size_t i = 0; i < d->model->shape.channels; i++)
        terms[i] = blend(weight, unwhitened(&d->node_baseline.level, d->deviations.level, i),
                         unwhitened(&d->node_baseline.residual, d->deviations.residual, i));
    d->reference = d->node_baseline.mean;
    d->distance = level;
    return blend(weight, level, residual);
}

static float judge_job(struct mrt_detector *d, float residual, float threshold, float *terms)
{
    const struct mrt_model *model = d->model;
    const struct mrt_pattern *own_pattern = &model->patterns[d->pattern];
    const bool matched = d->pattern && !d->anomalous_at_start;
    const struct mrt_pattern *pattern =
        matched ? own_pattern : mrt_likeliest_pattern(model, d->channels);
    float from_pattern = mrt_pattern_distance(model, pattern, d->channels, terms);
    d->reference = pattern->mean;
    d->distance = from_pattern;
    if (d->anomalous_at_start)
        return from_pattern;
    const float most = NOVELTY_SHARE * threshold;
    if (d->segment.age <= MRT_SETTLE_SAMPLES)
        return mrt_min(d->has_score ? d->score : from_pattern, most);
    if (!matched) {
        from_pattern = mrt_min(from_pattern, most);
        residual = mrt_min(residual, most);
    }

    float own_terms[MRT_MAX_CHANNELS];
    const float from_own =
        mrt_job_baseline_distance(&d->job_baseline, model, own_pattern, d->channels, own_terms);
    const float in_job = blend(model->tuning.level_weight[MRT_WITH_JOBS], from_own, residual);
    if (matched && from_pattern > in_job)
        return from_pattern;
    memcpy(terms, own_terms, model->shape.channels * sizeof *terms);
    d->reference = d->job_baseline.mean;
    d->distance = from_own;
    return mrt_max(in_job, from_pattern);
}

static void smooth(struct mrt_detector *d, enum mrt_mode mode, float instant, const float *terms)
{
    const struct mrt_tuning *tuning = &d->model->tuning;
    instant += 1e-6F; /* here and below: or an average of zeros decays into subnormals */
    d->fast = d->has_score ? d->fast + tuning->fast * (instant - d->fast) : instant;
    d->slow = d->has_score ? d->slow + tuning->slow * (instant - d->slow) : instant;
    d->score = blend(tuning->slow_share[mode], d->slow, d->fast);
    d->has_score = true;
    for (size_t i = 0; i < d->model->shape.channels; i++)
        d->contributions[i] +=
            tuning->fast * (mrt_min(terms[i], 1e12F) + 1e-6F - d->contributions[i]);
}

static void learn_node(struct mrt_detector *d, enum mrt_mode mode, bool calm, float instant)
{
    d->alerting = d->alert.open ? d->alerting + (d->alerting < INT32_MAX) : 0;
    if (calm && d->node_baseline.warming_up)
        mrt_online_baseline_learn(&d->node_baseline, &d->deviations);
    else
        mrt_online_baseline_drift(&d->node_baseline, &d->deviations, calm,
                                  d->alerting >= OVERDUE_SAMPLES &&
                                      d->alerting * (int64_t)d->model->interval_ms >= OVERDUE_MS);
    /* The smoothed score's long tail after one spike opens no alert, so it sets no threshold. */
    if (calm && d->node_baseline.warming_up && mode == MRT_WITHOUT_JOBS)
        mrt_online_baseline_learn_score(&d->node_baseline, mrt_min(d->score, instant));
}

static void learn(struct mrt_detector *d, enum mrt_mode mode, const struct mrt_verdict *verdict)
{
    const bool watching = d->stage == MRT_WATCHING;
    const bool calm =
        !watching || !(d->alert.open || mrt_max(d->score, verdict->instant) > verdict->threshold);
    if (!d->frozen)
        learn_node(d, mode, calm, verdict->instant);
    if (mode == MRT_WITH_JOBS && d->anomalous_at_start && calm)
        mrt_segment_end(&d->segment); /* it has recovered, so take the job's baseline now */
    else if (mode == MRT_WITH_JOBS && d->segment.age > MRT_SETTLE_SAMPLES &&
             (!d->frozen || d->segment.age <= MRT_SETTLE_SAMPLES + MRT_JOB_BASELINE_SAMPLES))
        mrt_job_baseline_learn(&d->job_baseline, d->model, d->channels, calm);
}

static void score(struct mrt_detector *d, enum mrt_mode mode, size_t present, bool predicted,
                  struct mrt_verdict *verdict)
{
    struct mrt_deviations *deviations = &d->deviations;
    deviations->level_squared =
        mrt_whitener_distance(&d->node_baseline.level, deviations->level, d->node_baseline.samples);
    deviations->residual_squared =
        predicted ? mrt_whitener_distance(&d->node_baseline.residual, deviations->residual,
                                          d->node_baseline.samples)
                  : deviations->level_squared;
    const float level = mrt_sqrt(deviations->level_squared / (float)present);
    const float residual = mrt_sqrt(deviations->residual_squared / (float)present);
    const float threshold = d->node_baseline.thresholds[mode];
    const float last_distance = d->distance;
    float terms[MRT_MAX_CHANNELS];
    verdict->instant = mrt_min(mode == MRT_WITH_JOBS ? judge_job(d, residual, threshold, terms)
                                                     : judge_node(d, level, residual, terms),
                               1e6F);
    d->departure = mrt_min(d->distance, last_distance);
    smooth(d, mode, verdict->instant, terms);
    if (d->stage == MRT_WATCHING)
        verdict->event = mrt_alert_step(&d->alert, &d->model->tuning.alerts[mode], d->score,
                                        verdict->instant, threshold);
    verdict->score = d->score;
    learn(d, mode, verdict);
}

/* Returns whether the sample follows on from the one before. */
static bool take_sample(struct mrt_detector *d, int64_t time_ms, const float *values)
{
    const struct mrt_model *model = d->model;
    const int64_t step_ms = time_ms - d->time_ms;
    const int64_t usual_ms = d->step_ms > model->interval_ms ? d->step_ms : model->interval_ms;
    const bool follows = d->started && !mrt_is_gap(step_ms, usual_ms);
    d->step_ms = d->started ? step_ms : 0;
    d->time_ms = time_ms;
    d->started = true;
    mrt_signals(model->kinds, model->metrics, values, follows ? d->values : NULL, d->signals);
    memcpy(d->values, values, model->metrics * sizeof *values);
    return follows;
}

struct mrt_verdict mrt_detector_step(struct mrt_detector *d, int64_t time_ms, uint32_t job,
                                     const float *values)
{
    const enum mrt_mode mode =
        job != MRT_NO_JOB_RECORDS && d->model->pattern_count ? MRT_WITH_JOBS : MRT_WITHOUT_JOBS;
    struct mrt_verdict verdict = {MRT_MISSING, MRT_MISSING, MRT_MISSING};
    if (d->stage == MRT_WATCHING)
        verdict.threshold = d->node_baseline.thresholds[mode];
    const bool predicted = take_sample(d, time_ms, values) && d->has_prediction;
    if (!predicted)
        use_pattern(d, d->pattern);
    bool any = false;
    for (size_t i = 0; !any && i < d->model->metrics; i++)
        any = mrt_known(d->signals[i]);

    d->has_prediction = any && d->stage != MRT_SCALING;
    if (any && d->stage == MRT_SCALING) {
        mrt_online_baseline_learn_scales(&d->node_baseline, d->signals, d->stage_left == 1);
    } else if (any) {
        const size_t present = measure_deviations(d, predicted);
        if (d->model->pattern_count)
            follow_segment(d, job);
        if (d->stage == MRT_FITTING && d->outlier_weight > 0)
            mrt_online_baseline_robust_update(&d->node_baseline, &d->deviations,
                                              (float)present / d->outlier_weight);
        else if (d->stage == MRT_FITTING)
            mrt_online_baseline_learn(&d->node_baseline, &d->deviations);
        else
            score(d, mode, present, predicted, &verdict);
        predict(d, predicted);
    }
    if (any && d->stage < MRT_WATCHING && d->stage_left && --d->stage_left == 0)
        d->stage_left = stage_samples[++d->stage];
    verdict.alert = d->alert.open;
    return verdict;
}
