#include "model_rt/detect/limits.h"

#include "model_rt/detect/tuning.h"

/* clang-format off */
#define EACH(m, limits) \
    for (__typeof__(&*(limits)->metrics) (m) = (limits)->metrics; \
         (m) < (limits)->metrics + (limits)->count; (m)++)
/* clang-format on */

static uint32_t output_of(const struct mrt_predictor *predictor, size_t metric)
{
    for (uint32_t i = 0; i < predictor->outputs; i++)
        if (predictor->metrics[predictor->inputs + i] == metric)
            return i;
    return MRT_MAX_OUTPUTS;
}

static void *lay_out(enum mrt_role role, const struct mrt_model *model,
                     const struct mrt_kernel *kernel, struct mrt_arena *arena)
{
    struct mrt_limits *placed = mrt_take(arena, 1, sizeof *placed);
    struct mrt_limits limits = {model, role};
    for (size_t i = 0; i < model->metrics; i++)
        limits.count += model->meanings[i].role == role;
    struct mrt_limited *next = limits.metrics = mrt_take(arena, limits.count, sizeof *next);
    for (uint32_t i = 0; i < model->metrics; i++) {
        if (model->meanings[i].role != role)
            continue;
        const struct mrt_window window =
            mrt_window_lay_out(mrt_window_samples(model->interval_ms), arena);
        if (next)
            *next++ = (struct mrt_limited){
                i, role == MRT_RESPONSE ? output_of(&model->predictor, i) : MRT_MAX_OUTPUTS,
                .window = window};
    }
    if (role == MRT_RESPONSE)
        mrt_prediction_lay_out(&limits.prediction, model, kernel, arena);
    if (placed)
        *placed = limits;
    return placed;
}

static void *lay_out_overhead(const struct mrt_model *model, const struct mrt_kernel *kernel,
                              struct mrt_arena *arena)
{
    return lay_out(MRT_OVERHEAD, model, kernel, arena);
}

static void *lay_out_responses(const struct mrt_model *model, const struct mrt_kernel *kernel,
                               struct mrt_arena *arena)
{
    return lay_out(MRT_RESPONSE, model, kernel, arena);
}

static void start(void *term, const struct mrt_baseline *baseline)
{
    struct mrt_limits *limits = term;
    const struct mrt_model *model = limits->model;
    limits->warm_up_left = baseline ? 0 : MRT_WARM_UP_SAMPLES;
    EACH (m, limits) {
        const size_t i = m->metric;
        const bool known = baseline && baseline->scale[i] > 0;
        m->limit = model->limits ? model->limits[i] : MRT_UNLEARNED_LIMIT * model->scales[i];
        m->limit = known ? mrt_max(baseline->scale[i], m->limit) : m->limit;
        m->usual = known ? baseline->center[i] : model->usual ? model->usual[i] : 0;
        /* Errors that a node has had from the start are not its normal. */
        m->settled = known || (limits->role == MRT_RESPONSE && m->output == MRT_MAX_OUTPUTS);
    }
}

/* Nodes differ in their cooling and in the size of their services. But a node whose services are
 * much busier than its group's has an intruder, even if that came first. */
static void settle(const struct mrt_limits *limits, struct mrt_limited *m)
{
    const struct mrt_model *model = limits->model;
    const bool like_its_group = model->usual && limits->role == MRT_OVERHEAD &&
                                model->meanings[m->metric].subject != MRT_MEMORY;
    m->usual = like_its_group ? mrt_min(m->lasting, m->usual + m->limit) : m->lasting;
    m->settled = true;
}

/* A cool processor is no fault, and neither is a fan that makes up for its neighbour. */
static float excess_of(const struct mrt_limits *limits, const struct mrt_limited *m, float residual)
{
    const enum mrt_subject subject = limits->model->meanings[m->metric].subject;
    const float gap = residual - m->usual;
    if (limits->role == MRT_RESPONSE && (subject == MRT_FAN || subject == MRT_CLOCK))
        return mrt_max(-gap, 0);
    return limits->role == MRT_RESPONSE && subject == MRT_OTHER ? mrt_abs(gap) : mrt_max(gap, 0);
}

static float allowance(const struct mrt_limits *limits, const struct mrt_limited *m,
                       const float *predicted)
{
    if (m->output == MRT_MAX_OUTPUTS)
        return 0;
    const bool latency = limits->model->meanings[m->metric].subject == MRT_LATENCY;
    return latency ? MRT_LATENCY_SLACK * mrt_abs(predicted[m->output]) : predicted[m->output];
}

/* Returns the sample's own excess; NaN if the metric cannot be judged now. */
static float follow(const struct mrt_limits *limits, struct mrt_limited *m)
{
    if (!mrt_known(m->residual)) {
        /* A sensor that is gone proves no repair. A disk that is idle has no slow requests. */
        m->excess = limits->model->meanings[m->metric].steady ? m->excess : 0;
        return MRT_MISSING;
    }
    mrt_window_add(&m->window, m->residual);
    if (!mrt_window_is_full(&m->window))
        return MRT_MISSING;
    m->lasting =
        limits->role == MRT_OVERHEAD ? mrt_window_least(&m->window) : mrt_window_median(&m->window);
    if (limits->warm_up_left)
        return MRT_MISSING;
    if (!m->settled)
        settle(limits, m);
    const float excess = excess_of(limits, m, m->lasting);
    m->accepted = excess < MRT_CALM_SHARE * m->limit ? 0 : m->accepted;
    m->excess = mrt_max(excess - m->accepted, 0);
    return excess_of(limits, m, m->residual) - m->accepted;
}

static struct mrt_term_verdict judge(void *term, const struct mrt_sample *sample,
                                     struct mrt_alert *alert)
{
    struct mrt_limits *limits = term;
    float predicted[MRT_MAX_OUTPUTS];
    const bool predicts = limits->role == MRT_RESPONSE && limits->model->predictor.outputs;
    if (predicts) {
        mrt_prediction_read(&limits->prediction, sample->signals, sample->follows);
        mrt_prediction_run(&limits->prediction, predicted);
    }
    struct mrt_term_verdict verdict = {0};
    EACH (m, limits) {
        m->residual = sample->signals[m->metric] - (predicts ? allowance(limits, m, predicted) : 0);
        const float instant = follow(limits, m) / m->limit, score = m->excess / m->limit;
        limits->judging |= mrt_known(instant);
        verdict.instant = mrt_max(instant, verdict.instant);
        verdict.departure = mrt_max(mrt_min(mrt_max(instant, 0), score), verdict.departure);
        if (score > verdict.score && score > sample->threshold_scale)
            limits->subject = limits->model->meanings[m->metric].subject;
        verdict.score = mrt_max(mrt_min(score, 1e6F), verdict.score);
    }
    limits->warm_up_left -= limits->warm_up_left > 0;
    /* An inherited alert waits for the first score, unless there will never be one. */
    if (!limits->judging && (limits->count || !alert->open))
        return (struct mrt_term_verdict){MRT_MISSING, MRT_MISSING, MRT_MISSING};
    verdict.subject = limits->subject;
    const struct mrt_alert_rule rule = mrt_lasting_rule(limits->model->interval_ms);
    verdict.threshold = sample->threshold_scale;
    verdict.event =
        mrt_alert_step_lasting(alert, &rule, verdict.score, verdict.instant, verdict.threshold);
    return verdict;
}

static void explain(const void *term, const struct mrt_sample *sample,
                    struct mrt_explanation *explanation)
{
    const struct mrt_limits *limits = term;
    EACH (m, limits) {
        if (!mrt_known(m->residual) ||
            mrt_min(m->excess, excess_of(limits, m, m->residual)) < MRT_CALM_SHARE * m->limit)
            continue;
        const float observed = sample->values[m->metric];
        const bool slack = m->output != MRT_MAX_OUTPUTS &&
                           limits->model->meanings[m->metric].subject == MRT_LATENCY;
        const float expected = slack ? (observed - m->residual) / MRT_LATENCY_SLACK
                                     : observed - m->residual + m->usual;
        mrt_explanation_add(
            explanation, (struct mrt_cause){m->metric, observed, expected, m->excess / m->limit});
    }
}

static void accept_excess(void *term)
{
    const struct mrt_limits *limits = term;
    EACH (m, limits) {
        m->accepted += m->excess;
        m->excess = 0;
    }
}

void mrt_limits_export(const struct mrt_limits *limits, float *center, float *scale)
{
    EACH (m, limits) {
        center[m->metric] = m->usual;
        scale[m->metric] = m->settled ? m->limit : 0;
    }
}

const struct mrt_term_methods mrt_overhead_term = {lay_out_overhead, start, judge, explain,
                                                   accept_excess};
const struct mrt_term_methods mrt_responses_term = {lay_out_responses, start, judge, explain,
                                                    accept_excess};
