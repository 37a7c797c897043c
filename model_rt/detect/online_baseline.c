#include "model_rt/detect/online_baseline.h"

#include "model_rt/base/maths.h"

enum {
    YOUNG_SAMPLES = 2000,
    GLIMPSE_AFTER = 100, /* samples; before that, a distance means little */
    DRIFT_STRIDE = 3,    /* covariances drift on one sample in this many, which saves time */
};

/* The variance granted to a metric that turns up after the warm-up, until drift learns better. */
#define NEWCOMER_VARIANCE 16.0F

/* A sample teaches the level's covariance only as much as one at this squared distance would. At
 * full weight, a fault that grows slowly would explain itself away as it grew. */
#define LARGEST_LESSON 2.0F

/* The same holds for a residual above this, squared and per channel. */
#define ORDINARY_RESIDUAL 5.0F

/* The weight and the lesson by which an overdue change is accepted. */
#define OVERDUE_DRIFT 0.02F
#define OVERDUE_LESSON 30.0F

void mrt_usual_lay_out(struct mrt_usual *usual, const struct mrt_model *model,
                       struct mrt_arena *arena)
{
    const size_t n = model->shape.channels;
    *usual = (struct mrt_usual){.model = model};
    usual->center = mrt_take_floats(arena, model->metrics);
    usual->scale = mrt_take_floats(arena, model->metrics);
    usual->seen = mrt_take_floats(arena, model->metrics);
    usual->mean = mrt_take_floats(arena, n);
    usual->bias = mrt_take_floats(arena, n);
    mrt_whitener_lay_out(&usual->level, n, model->tuning.level_ridge, model->noise, arena);
    mrt_whitener_lay_out(&usual->residual, n, model->tuning.residual_ridge, model->noise, arena);
}

void mrt_usual_start(struct mrt_usual *usual, const struct mrt_baseline *baseline)
{
    mrt_whitener_reset(&usual->level, baseline ? baseline->level_cov : NULL);
    mrt_whitener_reset(&usual->residual, baseline ? baseline->residual_cov : NULL);
    memcpy(usual->thresholds, baseline ? baseline->thresholds : usual->model->tuning.thresholds,
           sizeof usual->thresholds);
    usual->young = !baseline;
    if (!baseline)
        return;
    memcpy(usual->center, baseline->center, baseline->metrics * sizeof(float));
    memcpy(usual->scale, baseline->scale, baseline->metrics * sizeof(float));
    memcpy(usual->mean, baseline->mean, baseline->channels * sizeof(float));
    usual->samples = baseline->samples;
}

struct mrt_baseline mrt_usual_view(const struct mrt_usual *usual, const char *node)
{
    return (struct mrt_baseline){
        .model_id = usual->model->id,
        .node = node,
        .metrics = usual->model->metrics,
        .channels = usual->model->shape.channels,
        .samples = usual->samples,
        .thresholds = {usual->thresholds[0], usual->thresholds[1]},
        .center = usual->center,
        .scale = usual->scale,
        .mean = usual->mean,
        .level_cov = usual->level.cov,
        .residual_cov = usual->residual.cov,
    };
}

static void update_moments(float x, float weight, float *mean, float *variance)
{
    const float gap = x - *mean;
    *mean += weight * gap;
    *variance = (1.0F - weight) * (*variance + weight * gap * gap);
}

/* A warm-up sees one job at best. A node that could be one of the fleet takes the fleet's centre,
 * so that the patterns mean the same on it. */
static float choose_center(const struct mrt_model *model, size_t metric, float own)
{
    const bool alike =
        model->centers && mrt_abs(own - model->centers[metric]) < 4 * model->scales[metric];
    return alike ? model->centers[metric] : own;
}

/* Until the last sample, `scale` holds variances. */
void mrt_usual_learn_scales(struct mrt_usual *usual, const float *signals, bool last)
{
    for (size_t i = 0; i < usual->model->metrics; i++) {
        if (mrt_known(signals[i]))
            update_moments(signals[i], 1.0F / ++usual->seen[i], &usual->center[i],
                           &usual->scale[i]);
        if (last && usual->seen[i] > 0) {
            usual->center[i] = choose_center(usual->model, i, usual->center[i]);
            usual->scale[i] = mrt_max(mrt_sqrt(usual->scale[i]), usual->model->scales[i]);
        }
    }
}

void mrt_usual_adopt(struct mrt_usual *usual, const float *signals)
{
    const struct mrt_model *model = usual->model;
    for (size_t i = 0; i < model->metrics; i++) {
        if (usual->scale[i] > 0 || !mrt_known(signals[i]))
            continue;
        usual->center[i] = choose_center(model, i, signals[i]);
        usual->scale[i] = model->scales[i];
        const size_t diagonal = mrt_diagonal(model->shape.channels, model->channels[i]);
        usual->level.cov[diagonal] = mrt_max(usual->level.cov[diagonal], NEWCOMER_VARIANCE);
        usual->residual.cov[diagonal] = mrt_max(usual->residual.cov[diagonal], NEWCOMER_VARIANCE);
        usual->level.unfactored = usual->residual.unfactored = 1;
    }
}

static void move(const struct mrt_usual *usual, float *mean, const float *gaps, float weight)
{
    for (size_t i = 0; i < usual->model->shape.channels; i++)
        mean[i] += mrt_known(gaps[i]) ? weight * gaps[i] : 0;
}

void mrt_usual_learn(struct mrt_usual *usual, const struct mrt_gaps *gaps)
{
    usual->samples += usual->samples < UINT32_MAX;
    usual->young &= usual->samples < YOUNG_SAMPLES;
    move(usual, usual->mean, gaps->level, 1.0F / (float)usual->samples);
    /* The identity that a covariance starts from counts as one sample. */
    const float weight = 1.0F / ((float)usual->samples + 1);
    mrt_whitener_learn(&usual->level, gaps->level, weight);
    mrt_whitener_learn(&usual->residual, gaps->residual, weight);
}

void mrt_usual_glimpse(struct mrt_usual *usual, const struct mrt_gaps *gaps, float lesson)
{
    struct mrt_whitener *whiteners[] = {&usual->level, &usual->residual};
    const float *deviations[] = {gaps->level, gaps->residual};
    for (size_t i = 0; i < 2 && usual->samples >= GLIMPSE_AFTER; i++) {
        const float squared = mrt_whitener_distance(whiteners[i], deviations[i], usual->samples);
        mrt_whitener_learn(whiteners[i], deviations[i],
                           mrt_min(lesson / squared, 1) / ((float)usual->samples + 1));
    }
}

void mrt_usual_drift(struct mrt_usual *usual, const struct mrt_gaps *gaps, bool calm, bool overdue)
{
    const struct mrt_model *model = usual->model;
    const float pace = overdue ? mrt_max(OVERDUE_DRIFT, model->tuning.drift) : model->tuning.drift;
    move(usual, usual->mean, gaps->level, pace);
    move(usual, usual->bias, gaps->residual, pace);
    if (++usual->phase % DRIFT_STRIDE)
        return;
    const float weight = DRIFT_STRIDE * pace;
    const float lesson = overdue ? OVERDUE_LESSON : LARGEST_LESSON;
    const bool ordinary =
        calm && gaps->residual_squared < ORDINARY_RESIDUAL * (float)model->shape.channels;
    mrt_whitener_learn(&usual->level, gaps->level,
                       weight * mrt_min(lesson / gaps->level_squared, 1));
    mrt_whitener_learn(&usual->residual, gaps->residual,
                       weight * (ordinary ? 1 : mrt_min(lesson / gaps->residual_squared, 1)));
}

void mrt_usual_learn_score(struct mrt_usual *usual, float score)
{
    const struct mrt_tuning *tuning = &usual->model->tuning;
    update_moments(score, 1.0F / (float)++usual->scores, &usual->score_mean,
                   &usual->score_variance);
    usual->thresholds[MRT_WITHOUT_JOBS] =
        mrt_max(usual->score_mean + tuning->sigmas * mrt_sqrt(usual->score_variance),
                tuning->thresholds[MRT_WITHOUT_JOBS]);
}
