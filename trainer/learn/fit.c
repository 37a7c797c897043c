/* Teaches the networks to predict each sample from those before it: the general one on all samples,
 * then a copy of it on each pattern's. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/log.h"
#include "trainer/learn/batches.h"
#include "trainer/learn/ranks.h"
#include "trainer/nn/quantize.h"
#include "trainer/util/alloc.h"

enum { BATCH = 8, CHECKS = 10, CHECK_BATCHES = 8 };

struct regimen {
    size_t epochs, least_steps, most_steps;
    double peak_rate;
};

static const struct regimen from_scratch = {8, 200, 2000, 3e-3}, fine_tuning = {4, 50, 200, 1e-3};

struct lesson {
    struct transformer net;
    struct tape tape;
    struct pool taught, held;
    const float *weights;
    const struct regimen *regimen;
    size_t steps;
    size_t rank, ranks; /* of those that teach it together */
    float gain;
};

/* Draws a whole batch, and runs `count` of its sequences from `first`. Returns the prediction loss,
 * and with `learn` adds the whole loss's gradients. */
static float run_batch(struct lesson *lesson, const struct pool *pool, struct random *random,
                       size_t first, size_t count, bool learn)
{
    const size_t n = lesson->net.shape.channels, size = SEQUENCE_LENGTH * n;
    struct tape *tape = &lesson->tape;
    tape_reset(tape);
    struct tensor *inputs = tape_constant(tape, (size_t)BATCH * SEQUENCE_LENGTH, n);
    struct tensor *targets = tape_constant(tape, (size_t)BATCH * SEQUENCE_LENGTH, n);
    for (size_t i = 0; i < BATCH; i++)
        pool_draw(pool, random, inputs->value + i * size, targets->value + i * size);
    if (!count)
        return 0;
    inputs->rows = targets->rows = count * SEQUENCE_LENGTH;
    inputs->value += first * size;
    targets->value += first * size;
    const struct transformer_output output =
        transformer_run(&lesson->net, tape, inputs, SEQUENCE_LENGTH);
    const struct tensor *loss = op_huber(tape, output.predictions, targets, lesson->weights, 1);
    if (learn)
        tape_backward(tape, op_add(tape, loss, output.balance));
    return loss->value[0];
}

/* Each rank takes its share of the sequences, and all get the whole batch's gradients. */
static void learn_batch(struct lesson *lesson, struct random *random)
{
    struct weights *weights = &lesson->net.weights;
    const size_t first = lesson->rank * BATCH / lesson->ranks,
                 count = (lesson->rank + 1) * BATCH / lesson->ranks - first;
    run_batch(lesson, &lesson->taught, random, first, count, true);
    if (lesson->ranks == 1)
        return;
    for (size_t i = 0; i < weights->count; i++)
        weights->grad[i] *= (float)count / BATCH;
    ranks_sum(weights->grad, weights->count);
}

static double held_loss(struct lesson *lesson)
{
    struct random same_each_time = {0};
    float losses[CHECK_BATCHES];
    double total = 0;
    for (size_t i = 0; i < CHECK_BATCHES; i++)
        losses[i] =
            run_batch(lesson, lesson->held.count ? &lesson->held : &lesson->taught, &same_each_time,
                      0, i % lesson->ranks == lesson->rank ? BATCH : 0, false);
    if (lesson->ranks > 1)
        ranks_sum(losses, CHECK_BATCHES);
    for (size_t i = 0; i < CHECK_BATCHES; i++)
        total += losses[i];
    return total / CHECK_BATCHES;
}

/* A short rise, then half a cosine. */
static double rate_at(const struct lesson *lesson, size_t step)
{
    return lesson->regimen->peak_rate * fmin((double)step / 20, 1) *
           (0.51 + 0.49 * cos(M_PI * (double)step / (double)lesson->steps));
}

/* Keeps the weights that did best on the held-back samples, so little data cannot be learned by
 * heart. Returns that loss as a share of the one that it began with. */
static double teach(struct draft *draft, struct lesson *lesson, size_t steps_before)
{
    struct weights *weights = &lesson->net.weights;
    const size_t bytes = weights->count * sizeof(real);
    real *best = memcpy(must_alloc(bytes, 1), weights->value, bytes);
    const double untaught = held_loss(lesson);
    double least = untaught;
    for (size_t step = 1; step <= lesson->steps; step++) {
        learn_batch(lesson, &draft->random);
        weights_update(weights, rate_at(lesson, step));
        const double loss = step % (lesson->steps / CHECKS) ? INFINITY : held_loss(lesson);
        if (loss < least) {
            least = loss;
            memcpy(best, weights->value, bytes);
        }
        if (!progress_update(draft->training->progress, steps_before + step))
            break;
    }
    memcpy(weights->value, best, bytes);
    free(best);
    return untaught > 0 ? least / untaught : 1;
}

static void plan(const struct draft *draft, size_t pattern, struct lesson *lesson)
{
    const struct regimen *regimen = pattern || draft->training->base ? &fine_tuning : &from_scratch;
    *lesson = (struct lesson){.taught = pool_make(draft, pattern, false),
                              .held = pool_make(draft, pattern, true),
                              .weights = draft->model.patterns[pattern].weights,
                              .regimen = regimen,
                              .rank = pattern ? 0 : ranks_own(),
                              .ranks = pattern ? 1 : ranks_count(),
                              .gain = 1};
    const size_t wanted =
        regimen->epochs * lesson->taught.samples / ((size_t)BATCH * SEQUENCE_LENGTH);
    const size_t steps = wanted < regimen->least_steps  ? regimen->least_steps
                         : wanted < regimen->most_steps ? wanted
                                                        : regimen->most_steps;
    lesson->steps = lesson->taught.count && !(draft->training->without & NO_NETWORK)
                        ? steps / CHECKS * CHECKS
                        : 0;
}

static void keep(struct draft *draft, struct lesson *lesson, size_t pattern)
{
    ranks_share(lesson->net.weights.value, lesson->net.weights.count * sizeof(real), pattern);
    ranks_share(&lesson->gain, sizeof lesson->gain, pattern);
    draft->model.patterns[pattern].network = quantize(&lesson->net, &draft->memory);
    transformer_free(&lesson->net);
}

/* All ranks teach the general network together, and then each its own patterns. */
void draft_fit_networks(struct draft *draft)
{
    struct mrt_model *model = &draft->model;
    const size_t count = model->pattern_count;
    struct lesson *lessons = must_alloc(count, sizeof *lessons);
    size_t steps = 0;
    for (size_t i = 0; i < count; i++) {
        plan(draft, i, &lessons[i]);
        steps += lessons[i].steps;
    }
    progress_begin(draft->training->progress, "learning", steps);
    for (size_t i = 0, done = 0; i < count; done += lessons[i++].steps) {
        struct lesson *lesson = &lessons[i];
        const struct mrt_network *network = &model->patterns[i].network;
        const struct mrt_network *start = network->carry ? network : &model->patterns[0].network;
        transformer_init(&lesson->net, model->shape, &draft->random);
        if (start->carry)
            dequantize(&lesson->net, *start);
        if (lesson->steps && (!i || ranks_is_mine(i)))
            lesson->gain = (float)teach(draft, lesson, done);
        tape_free(&lesson->tape);
        if (!i)
            keep(draft, lesson, 0);
    }
    for (size_t i = 1; i < count; i++)
        keep(draft, &lessons[i], i);
    progress_update(draft->training->progress, steps);
    for (size_t i = 0; i < count; i++) {
        const size_t samples = lessons[i].taught.samples + lessons[i].held.samples;
        if (i)
            log_line("pattern %zu: %zu samples; training cut its held-back loss by %.0f%%", i,
                     samples, 100 * (1 - lessons[i].gain));
        else
            log_line("general model: training cut its held-back loss by %.0f%%",
                     100 * (1 - lessons[i].gain));
        pool_free(&lessons[i].taught);
        pool_free(&lessons[i].held);
    }
    free(lessons);
}
