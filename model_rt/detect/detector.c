#include "model_rt/detect/detector.h"

#include "model_rt/detect/limits.h"
#include "model_rt/detect/patterns.h"
#include "model_rt/detect/signal.h"

static const struct mrt_term_methods *const terms[MRT_TERMS] = {
    [MRT_TERM_OVERHEAD] = &mrt_overhead_term,
    [MRT_TERM_RESPONSES] = &mrt_responses_term,
    [MRT_TERM_SOURCES] = &mrt_sources_term,
    [MRT_TERM_PATTERNS] = &mrt_patterns_term,
};

struct mrt_detector {
    const struct mrt_model *model;
    void *states[MRT_TERMS];
    struct mrt_alert alerts[MRT_TERMS];
    struct mrt_term_verdict latest[MRT_TERMS];
    uint32_t warm_up_left;
    bool started, was_blind;
    int64_t time_ms, step_ms;
    float *values, *signals;
    struct mrt_sample sample; /* the newest, which points to those two */
    float threshold;          /* the patterns' latest, which is the unit of the overall score */
};

static struct mrt_detector *lay_out(struct mrt_arena *arena, const struct mrt_model *model,
                                    const struct mrt_kernel *kernel)
{
    struct mrt_detector *placed = mrt_take(arena, 1, sizeof *placed);
    struct mrt_detector d = {.model = model};
    d.values = mrt_take_floats(arena, model->metrics);
    d.signals = mrt_take_floats(arena, model->metrics);
    d.sample = (struct mrt_sample){d.values, d.signals, .threshold_scale = 1};
    for (size_t i = 0; i < MRT_TERMS; i++)
        d.states[i] = terms[i]->lay_out(model, kernel, arena);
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
    for (size_t i = 0; i < MRT_TERMS; i++)
        terms[i]->start(d->states[i], baseline);
    d->warm_up_left = baseline ? 0 : MRT_WARM_UP_SAMPLES;
    d->threshold = (baseline ? baseline->thresholds : model->tuning.thresholds)[MRT_WITHOUT_JOBS];
    return d;
}

/* Returns whether it has any reading. */
static bool take_sample(struct mrt_detector *d, int64_t time_ms, uint32_t job, const float *values)
{
    const struct mrt_model *model = d->model;
    const int64_t step_ms = time_ms - d->time_ms;
    const int64_t usual_ms = d->step_ms > model->interval_ms ? d->step_ms : model->interval_ms;
    d->sample.follows = d->started && !d->was_blind && !mrt_is_gap(step_ms, usual_ms);
    d->sample.job = job;
    d->step_ms = d->started ? step_ms : 0;
    d->time_ms = time_ms;
    d->started = d->was_blind = true;
    mrt_signals(model->kinds, model->metrics, values, d->sample.follows ? d->values : NULL,
                d->signals);
    memcpy(d->values, values, model->metrics * sizeof *values);
    for (size_t i = 0; d->was_blind && i < model->metrics; i++)
        d->was_blind = !mrt_known(values[i]);
    return !d->was_blind;
}

static void sum_up(struct mrt_detector *d, struct mrt_verdict *verdict)
{
    const struct mrt_term_verdict *patterns = &verdict->terms[MRT_TERM_PATTERNS];
    d->threshold = mrt_known(patterns->threshold) ? patterns->threshold : d->threshold;
    verdict->score = patterns->score;
    verdict->threshold = d->warm_up_left ? MRT_MISSING : d->threshold;
    verdict->pattern = mrt_detector_patterns(d)->pattern;
    for (enum mrt_term i = 0; i < MRT_TERMS; i++) {
        const struct mrt_term_verdict *term = &verdict->terms[i];
        const float score = term->score / term->threshold * d->threshold;
        if (term != patterns && mrt_known(score))
            verdict->score = mrt_max(verdict->score, score);
        if (!term->alert || verdict->warning)
            continue;
        verdict->alert = true;
        verdict->warning = !term->notice;
        verdict->leading = i;
    }
}

struct mrt_verdict mrt_detector_step(struct mrt_detector *d, int64_t time_ms, uint32_t job,
                                     const float *values)
{
    struct mrt_verdict verdict = {time_ms, .blind = !take_sample(d, time_ms, job, values)};
    for (size_t i = 0; i < MRT_TERMS; i++) {
        struct mrt_term_verdict *term = &verdict.terms[i];
        if (d->sample.frozen) /* one drill after another is no fault that keeps coming back */
            d->alerts[i].wary = 0;
        if (verdict.blind)
            *term = (struct mrt_term_verdict){MRT_MISSING, MRT_MISSING, MRT_MISSING,
                                              .notice = d->latest[i].notice,
                                              .subject = d->latest[i].subject};
        else
            *term = d->latest[i] = terms[i]->judge(d->states[i], &d->sample, &d->alerts[i]);
        term->alert = d->alerts[i].open;
    }
    sum_up(d, &verdict);
    d->warm_up_left -= d->warm_up_left && !verdict.blind;
    return verdict;
}

struct mrt_explanation mrt_detector_explain(const struct mrt_detector *d, enum mrt_term term)
{
    struct mrt_explanation explanation = {0};
    if (!d->was_blind)
        terms[term]->explain(d->states[term], &d->sample, &explanation);
    return explanation;
}

bool mrt_detector_is_watching(const struct mrt_detector *d)
{
    return !d->warm_up_left;
}

bool mrt_detector_baseline(struct mrt_detector *d, const char *node, struct mrt_baseline *baseline)
{
    struct mrt_patterns *patterns = d->states[MRT_TERM_PATTERNS];
    struct mrt_online_baseline *online = &patterns->node_baseline;
    mrt_limits_export(d->states[MRT_TERM_OVERHEAD], online->center, online->scale);
    mrt_limits_export(d->states[MRT_TERM_RESPONSES], online->center, online->scale);
    *baseline = mrt_online_baseline_view(online, node);
    return !online->warming_up;
}

void mrt_detector_freeze(struct mrt_detector *d, bool frozen)
{
    d->sample.frozen = frozen;
}

void mrt_detector_scale_thresholds(struct mrt_detector *d, float scale)
{
    d->sample.threshold_scale = scale;
}

void mrt_detector_inherit_alert(struct mrt_detector *d, enum mrt_term term)
{
    d->alerts[term].open = true;
}

void mrt_detector_forget_alert(struct mrt_detector *d, enum mrt_term term)
{
    d->alerts[term] = (struct mrt_alert){0};
}

void mrt_detector_accept(struct mrt_detector *d, enum mrt_term term)
{
    mrt_detector_forget_alert(d, term);
    terms[term]->accept(d->states[term]);
}

void mrt_detector_fit(struct mrt_detector *d, const float *center, const float *scale)
{
    struct mrt_patterns *patterns = d->states[MRT_TERM_PATTERNS];
    memcpy(patterns->node_baseline.center, center, d->model->metrics * sizeof *center);
    memcpy(patterns->node_baseline.scale, scale, d->model->metrics * sizeof *scale);
    patterns->stage = MRT_FITTING;
    patterns->stage_left = 0;
}

void mrt_detector_weigh_outliers(struct mrt_detector *d, float weight)
{
    ((struct mrt_patterns *)d->states[MRT_TERM_PATTERNS])->outlier_weight = weight;
}

const struct mrt_patterns *mrt_detector_patterns(const struct mrt_detector *d)
{
    return d->states[MRT_TERM_PATTERNS];
}
