/* The term of sources that stop: a metric that had come steadily is missing, while others go on. */
#include "model_rt/base/maths.h"
#include "model_rt/detect/term.h"
#include "model_rt/detect/tuning.h"

struct source {
    uint32_t present, absent; /* samples on end */
    bool expected;
    float last;
};

struct sources {
    const struct mrt_model *model;
    uint32_t window;
    struct source *each; /* metric */
};

static void *lay_out(const struct mrt_model *model, const struct mrt_kernel *kernel,
                     struct mrt_arena *arena)
{
    (void)kernel;
    struct sources *placed = mrt_take(arena, 1, sizeof *placed);
    struct source *each = mrt_take(arena, model->metrics, sizeof *each);
    if (placed)
        *placed = (struct sources){model, mrt_window_samples(model->interval_ms), each};
    return placed;
}

static void start(void *term, const struct mrt_baseline *baseline)
{
    (void)term, (void)baseline;
}

/* The score is 1 after a window's absence, and stops at 2. */
static struct mrt_term_verdict judge(void *term, const struct mrt_sample *sample,
                                     struct mrt_alert *alert)
{
    const struct sources *sources = term;
    const uint32_t steady = MRT_STEADY_WINDOWS * sources->window;
    uint32_t longest = 0;
    for (size_t i = 0; i < sources->model->metrics; i++) {
        struct source *source = &sources->each[i];
        if (!sources->model->meanings[i].steady)
            continue;
        const bool known = mrt_known(sample->values[i]);
        source->present = known ? source->present + (source->present < steady) : 0;
        source->expected |= source->present == steady;
        source->absent = known || !source->expected
                             ? 0
                             : source->absent + (source->absent < 2 * sources->window);
        source->last = known ? sample->values[i] : source->last;
        longest = source->absent > longest ? source->absent : longest;
    }
    /* While the alert is open, any absence is the same trouble again. */
    const float score = alert->open && longest > 1 ? 2 : (float)longest / (float)sources->window;
    const struct mrt_alert_rule rule = mrt_lasting_rule(sources->model->interval_ms);
    return (struct mrt_term_verdict){
        longest || alert->open ? score : MRT_MISSING, score, 1, (float)longest,
        .event = mrt_alert_step_lasting(alert, &rule, score, score, 1)};
}

static void explain(const void *term, const struct mrt_sample *sample,
                    struct mrt_explanation *explanation)
{
    (void)sample;
    const struct sources *sources = term;
    for (uint32_t i = 0; i < sources->model->metrics; i++)
        if (sources->each[i].absent)
            mrt_explanation_add(explanation,
                                (struct mrt_cause){i, MRT_MISSING, sources->each[i].last,
                                                   (float)sources->each[i].absent});
}

static void accept_absence(void *term)
{
    const struct sources *sources = term;
    for (size_t i = 0; i < sources->model->metrics; i++)
        if (sources->each[i].absent)
            sources->each[i] = (struct source){0};
}

const struct mrt_term_methods mrt_sources_term = {lay_out, start, judge, explain, accept_absence};
