#include "trainer/learn/fit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "trainer/alloc.h"

enum {
    LENGTH = 64, /* of a sequence: long enough that most of its tokens see a full window */
    BATCH = 8,
    EPOCHS = 8,
    MIN_STEPS = 200,
    MAX_STEPS = 3000,
    CHECKS = 20, /* of the held-back loss, over one training */
    CHECK_BATCHES = 8,
};

#define PEAK_RATE 3e-3

/* The samples that batches are drawn from: a range of each node's. */
struct pool {
    const struct dataset *dataset;
    const struct scaling *scaling;
    bool held;
    size_t *ends; /* the running total of samples, node by node */
};

static size_t pool_first(const struct pool *pool, size_t node)
{
    return pool->held ? pool->scaling->series[node].held_from : 0;
}

static size_t pool_end(const struct pool *pool, size_t node)
{
    return pool->held ? pool->dataset->series[node].count : pool->scaling->series[node].held_from;
}

static struct pool pool_make(const struct dataset *dataset, const struct scaling *scaling,
                             bool held)
{
    struct pool pool = {dataset, scaling, held, must_alloc(dataset->count, sizeof(size_t))};
    for (size_t node = 0, total = 0; node < dataset->count; node++)
        pool.ends[node] = total += pool_end(&pool, node) - pool_first(&pool, node);
    return pool;
}

static size_t pool_size(const struct pool *pool)
{
    return pool->ends[pool->dataset->count - 1];
}

/* A sequence ends at a gap; its remaining rows have no target. */
static void draw_sequence(const struct pool *pool, struct random *random, real *inputs,
                          real *targets)
{
    const size_t pick = random_below(random, pool_size(pool)), n = pool->dataset->metrics.count;
    size_t node = 0;
    for (size_t high = pool->dataset->count - 1; node < high;) {
        const size_t middle = (node + high) / 2;
        if (pool->ends[middle] > pick)
            high = middle;
        else
            node = middle + 1;
    }
    const struct series *series = &pool->dataset->series[node];
    const size_t end = pool_end(pool, node), picked = end - (pool->ends[node] - pick);
    size_t first = picked, last = picked; /* grown forwards, and backwards if that falls short */
    while (last - first < LENGTH && last + 1 < end &&
           series_follows(pool->dataset, series, last + 1))
        last++;
    while (last - first < LENGTH && first > pool_first(pool, node) &&
           series_follows(pool->dataset, series, first))
        first--;

    const float *standard = pool->scaling->series[node].standard + first * n;
    for (size_t i = 0, used = (last - first) * n; i < LENGTH * n; i++) {
        inputs[i] = i < used && !isnan(standard[i]) ? standard[i] : 0;
        targets[i] = i < used ? standard[i + n] : NAN;
    }
}

/* Returns the prediction loss, and with `learn` adds the whole loss's gradients. */
static double run_batch(struct transformer *net, struct tape *tape, const struct pool *pool,
                        struct random *random, bool learn)
{
    const size_t n = net->shape.metrics;
    tape_reset(tape);
    struct tensor *inputs = tape_constant(tape, (size_t)BATCH * LENGTH, n);
    struct tensor *targets = tape_constant(tape, (size_t)BATCH * LENGTH, n);
    for (size_t i = 0; i < BATCH; i++)
        draw_sequence(pool, random, inputs->value + i * LENGTH * n,
                      targets->value + i * LENGTH * n);
    const struct transformer_output output = transformer_run(net, tape, inputs, LENGTH);
    const struct tensor *loss = op_huber(tape, output.predictions, targets);
    if (learn)
        tape_backward(tape, op_add(tape, loss, output.balance));
    return loss->value[0];
}

static double held_loss(struct transformer *net, struct tape *tape, const struct pool *held)
{
    struct random same_each_time = {0};
    double total = 0;
    for (size_t i = 0; i < CHECK_BATCHES; i++)
        total += run_batch(net, tape, held, &same_each_time, false);
    return total / CHECK_BATCHES;
}

/* A short rise, then half a cosine. */
static double rate_at(size_t step, size_t steps)
{
    return PEAK_RATE * fmin((double)step / 20, 1) *
           (0.51 + 0.49 * cos(M_PI * (double)step / (double)steps));
}

struct fit_result fit_network(struct transformer *net, const struct dataset *dataset,
                              const struct scaling *scaling, struct random *random,
                              struct progress *progress)
{
    struct pool taught = pool_make(dataset, scaling, false),
                held = pool_make(dataset, scaling, true);
    const struct pool *judge = pool_size(&held) ? &held : &taught;
    size_t steps = EPOCHS * pool_size(&taught) / ((size_t)BATCH * LENGTH);
    steps = steps < MIN_STEPS ? MIN_STEPS : steps > MAX_STEPS ? MAX_STEPS : steps / CHECKS * CHECKS;

    struct tape tape = {0};
    const size_t bytes = net->weights.count * sizeof(real);
    real *best = memcpy(must_alloc(bytes, 1), net->weights.value, bytes);
    struct fit_result result;
    result.trained = result.untrained = held_loss(net, &tape, judge);
    progress_begin(progress, "learning", steps);
    for (size_t step = 1; step <= steps; step++) {
        run_batch(net, &tape, &taught, random, true);
        weights_update(&net->weights, rate_at(step, steps));
        const double loss = step % (steps / CHECKS) ? INFINITY : held_loss(net, &tape, judge);
        if (loss < result.trained) {
            result.trained = loss;
            memcpy(best, net->weights.value, bytes);
        }
        if (!progress_update(progress, step))
            break;
    }
    memcpy(net->weights.value, best, bytes);
    free(best);
    free(taught.ends);
    free(held.ends);
    tape_free(&tape);
    return result;
}
