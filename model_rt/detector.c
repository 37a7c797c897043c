#include "model_rt/detector.h"

#include "model_rt/maths.h"
#include "model_rt/signal.h"

static const uint32_t stage_samples[] = {
    [MRT_SCALING] = MRT_WARM_UP_SAMPLES / 4,
    [MRT_FITTING] = MRT_WARM_UP_SAMPLES / 2,
    [MRT_CALIBRATING] = MRT_WARM_UP_SAMPLES / 4,
    [MRT_WATCHING] = 0,
};

/* The variance granted to a metric that turns up after the warm-up, until drift learns better. */
#define NEWCOMER_VARIANCE 16.0F

/* Up to this many samples, a baseline learns from each usual one at full weight. */
enum { YOUNG_SAMPLES = 500 };

/* Covariances drift on one sample in this many; a prime, so as to fall in step with no period. */
enum { DRIFT_STRIDE = 3 };

/* An unusual sample teaches the covariance only as much as one at this squared distance would.
 * At full weight, a fault would explain itself away within minutes. */
#define LARGEST_LESSON 2.0F

static struct mrt_detector *lay_out(struct mrt_arena *arena, const struct mrt_model *model,
                                    const struct mrt_kernel *kernel)
{
    struct mrt_detector *placed = mrt_take(arena, 1, sizeof *placed);
    struct mrt_detector d = {.model = model};
    const size_t n = model->shape.metrics;
    float **vectors[] = {&d.center,    &d.scale,        &d.mean,       &d.values,
                         &d.signals,   &d.standard,     &d.prediction, &d.blame,
                         &d.level_gap, &d.residual_gap, &d.seen};
    for (size_t i = 0; i < sizeof vectors / sizeof *vectors; i++)
        *vectors[i] = mrt_take_floats(arena, n);
    mrt_whitener_lay_out(&d.level, n, model->tuning.ridge, arena);
    mrt_whitener_lay_out(&d.residual, n, model->tuning.ridge, arena);
    mrt_net_lay_out(&d.net, model, kernel, arena);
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

struct mrt_detector *mrt_detector_init(void *memory, const struct mrt_model *model,
                                       const struct mrt_baseline *baseline,
                                       const struct mrt_kernel *kernel)
{
    memset(memory, 0, mrt_detector_bytes(model));
    struct mrt_arena arena = {.base = memory};
    struct mrt_detector *d = lay_out(&arena, model, kernel);
    mrt_whitener_reset(&d->level, baseline ? baseline->level_cov : NULL);
    mrt_whitener_reset(&d->residual, baseline ? baseline->residual_cov : NULL);
    d->stage = baseline ? MRT_WATCHING : MRT_SCALING;
    d->stage_left = stage_samples[d->stage];
    if (baseline) {
        mrt_detector_set_scales(d, baseline->center, baseline->scale);
        memcpy(d->mean, baseline->mean, model->shape.metrics * sizeof *d->mean);
        d->usual = baseline->usual;
        d->score = d->usual.score_mean;
    }
    return d;
}

void mrt_detector_set_scales(struct mrt_detector *d, const float *center, const float *scale)
{
    memcpy(d->center, center, d->model->shape.metrics * sizeof *center);
    memcpy(d->scale, scale, d->model->shape.metrics * sizeof *scale);
}

void mrt_detector_hold_stage(struct mrt_detector *d, enum mrt_stage stage)
{
    d->stage = stage;
    d->stage_left = 0;
}

struct mrt_baseline mrt_detector_baseline(const struct mrt_detector *d, const char *node)
{
    return (struct mrt_baseline){
        .model_id = d->model->id,
        .node = node,
        .metrics = d->model->shape.metrics,
        .usual = d->usual,
        .center = d->center,
        .scale = d->scale,
        .mean = d->mean,
        .level_cov = d->level.cov,
        .residual_cov = d->residual.cov,
    };
}

static float threshold(const struct mrt_detector *d)
{
    const struct mrt_tuning *tuning = &d->model->tuning;
    return mrt_max(d->usual.score_mean + tuning->sigmas * mrt_sqrt(d->usual.score_variance),
                   tuning->min_threshold);
}

void mrt_detector_inherit_alert(struct mrt_detector *d)
{
    d->alert.open = true;
    d->score = threshold(d);
}

/* Counts one more sample and returns its weight: a plain mean at first, then a drifting one. */
static float next_weight(const struct mrt_detector *d, uint32_t *count)
{
    *count += *count < UINT32_MAX;
    const float plain = 1.0F / (float)*count;
    return d->stage == MRT_WATCHING ? mrt_max(plain, d->model->tuning.drift) : plain;
}

static void update_moments(float x, float weight, float *mean, float *variance)
{
    const float gap = x - *mean;
    *mean += weight * gap;
    *variance = (1.0F - weight) * (*variance + weight * gap * gap);
}

/* While scaling, `scale` holds variances. */
static void learn_scales(struct mrt_detector *d)
{
    for (size_t i = 0; i < d->model->shape.metrics; i++) {
        if (mrt_known(d->signals[i]))
            update_moments(d->signals[i], 1.0F / ++d->seen[i], &d->center[i], &d->scale[i]);
        if (d->stage_left == 1 && d->seen[i] > 0)
            d->scale[i] = mrt_max(mrt_sqrt(d->scale[i]), d->model->scales[i]);
    }
}

static void adopt_newcomers(struct mrt_detector *d)
{
    const size_t n = d->model->shape.metrics;
    for (size_t i = 0; i < n; i++) {
        if (d->scale[i] > 0 || !mrt_known(d->signals[i]))
            continue;
        d->center[i] = d->signals[i];
        d->scale[i] = d->model->scales[i];
        d->level.cov[mrt_diagonal(n, i)] = NEWCOMER_VARIANCE;
        d->residual.cov[mrt_diagonal(n, i)] = NEWCOMER_VARIANCE;
    }
}

/* Rounding noise becomes 0, so that a constant metric never drags the sums into subnormals. */
static float difference(float a, float b)
{
    return mrt_abs(a - b) < 1e-5F ? 0 : a - b;
}

static void measure_gaps(struct mrt_detector *d, bool predicted)
{
    const size_t n = d->model->shape.metrics;
    adopt_newcomers(d);
    mrt_standardise(d->center, d->scale, n, d->signals, d->standard);
    for (size_t i = 0; i < n; i++) {
        d->level_gap[i] = difference(d->standard[i], d->mean[i]);
        d->residual_gap[i] = predicted ? difference(d->standard[i], d->prediction[i]) : MRT_MISSING;
    }
}

static void predict(struct mrt_detector *d, bool predicted)
{
    const size_t n = d->model->shape.metrics;
    for (size_t i = 0; i < n; i++)
        d->standard[i] = mrt_known(d->standard[i]) ? d->standard[i] : 0;
    if (d->model->shape.layers) {
        mrt_net_step(&d->net, d->standard, d->prediction);
        return;
    }
    /* The built-in detector expects the recent average. */
    for (size_t i = 0; i < n; i++)
        d->prediction[i] = predicted ? 0.5F * (d->prediction[i] + d->standard[i]) : d->standard[i];
}

static void move_mean(struct mrt_detector *d, float weight)
{
    for (size_t i = 0; i < d->model->shape.metrics; i++)
        d->mean[i] += mrt_known(d->level_gap[i]) ? weight * d->level_gap[i] : 0;
}

static void learn(struct mrt_detector *d)
{
    const float weight = next_weight(d, &d->usual.samples);
    move_mean(d, weight);
    /* The identity that a covariance starts from counts as one sample. */
    mrt_whitener_learn(&d->level, d->level_gap, weight / (1.0F + weight));
    mrt_whitener_learn(&d->residual, d->residual_gap, weight / (1.0F + weight));
}

/* A change that stays is taken for normal in the end, but only after thousands of samples. */
static void drift(struct mrt_detector *d, float level, float residual, bool usual)
{
    const float weight = d->model->tuning.drift;
    move_mean(d, weight);
    if (++d->drift_phase % DRIFT_STRIDE)
        return;
    mrt_whitener_learn(&d->level, d->level_gap,
                       DRIFT_STRIDE * weight * (usual ? 1 : mrt_min(LARGEST_LESSON / level, 1)));
    mrt_whitener_learn(&d->residual, d->residual_gap,
                       DRIFT_STRIDE * weight * (usual ? 1 : mrt_min(LARGEST_LESSON / residual, 1)));
}

static void update_blame(struct mrt_detector *d)
{
    const struct mrt_tuning *tuning = &d->model->tuning;
    for (size_t i = 0; i < d->model->shape.metrics; i++) {
        const float level = d->level_gap[i], residual = d->residual_gap[i];
        float blame = 1e-6F; /* or it decays into subnormals */
        if (mrt_known(level))
            blame += tuning->level_weight * level * level / mrt_whitener_variance(&d->level, i);
        if (mrt_known(residual))
            blame += (1 - tuning->level_weight) * residual * residual /
                     mrt_whitener_variance(&d->residual, i);
        d->blame[i] += tuning->smoothing * (blame - d->blame[i]);
    }
}

static enum mrt_event score_and_learn(struct mrt_detector *d, size_t readings, bool predicted)
{
    const struct mrt_tuning *tuning = &d->model->tuning;
    const float level = mrt_whitener_distance(&d->level, d->level_gap, d->usual.samples);
    const float residual =
        predicted ? mrt_whitener_distance(&d->residual, d->residual_gap, d->usual.samples) : level;
    const float squared = tuning->level_weight * level + (1 - tuning->level_weight) * residual;
    const float instant = mrt_min(mrt_sqrt(squared / (float)readings), 1e6F);
    d->score = d->usual.scores ? d->score + tuning->smoothing * (instant - d->score) : instant;
    d->departure = level;
    update_blame(d);

    const bool watching = d->stage == MRT_WATCHING;
    const float limit = threshold(d);
    const enum mrt_event event =
        watching ? mrt_alert_step(&d->alert, tuning, d->score, instant, limit) : MRT_NO_EVENT;
    const bool usual = !watching || !(d->alert.open || d->score > limit || instant > limit);
    if (!watching || (usual && d->usual.samples < YOUNG_SAMPLES))
        learn(d);
    else
        drift(d, level, residual, usual);
    /* The smoothed score's long tail after one spike opens no alert, so it sets no threshold. */
    if (usual)
        update_moments(mrt_min(d->score, instant), next_weight(d, &d->usual.scores),
                       &d->usual.score_mean, &d->usual.score_variance);
    return event;
}

/* Returns whether the sample follows on from the one before. */
static bool take_sample(struct mrt_detector *d, int64_t time_ms, const float *values)
{
    const struct mrt_model *model = d->model;
    const int64_t step_ms = time_ms - d->time_ms;
    const int64_t usual_ms = d->step_ms > model->interval_ms ? d->step_ms : model->interval_ms;
    const bool follows = d->started && !mrt_is_gap(step_ms, usual_ms);
    if (!follows)
        mrt_net_restart(&d->net);
    d->step_ms = d->started ? step_ms : 0;
    d->time_ms = time_ms;
    d->started = true;
    mrt_signals(model->kinds, model->shape.metrics, values, follows ? d->values : NULL, d->signals);
    memcpy(d->values, values, model->shape.metrics * sizeof *values);
    return follows;
}

struct mrt_verdict mrt_detector_step(struct mrt_detector *d, int64_t time_ms, const float *values)
{
    struct mrt_verdict verdict = {.score = MRT_MISSING, .threshold = MRT_MISSING};
    if (d->stage == MRT_WATCHING)
        verdict.threshold = threshold(d);
    const bool predicted = take_sample(d, time_ms, values) && d->has_prediction;
    size_t readings = 0;
    for (size_t i = 0; i < d->model->shape.metrics; i++)
        readings += mrt_known(d->signals[i]);

    d->has_prediction = readings && d->stage != MRT_SCALING;
    if (!readings) {
        mrt_net_restart(&d->net);
    } else if (d->stage == MRT_SCALING) {
        learn_scales(d);
    } else {
        measure_gaps(d, predicted);
        if (d->stage == MRT_FITTING) {
            learn(d);
        } else {
            verdict.event = score_and_learn(d, readings, predicted);
            verdict.score = d->score;
        }
        predict(d, predicted);
    }
    if (readings && d->stage < MRT_WATCHING && d->stage_left && --d->stage_left == 0)
        d->stage_left = stage_samples[++d->stage];
    verdict.alert = d->alert.open;
    return verdict;
}
