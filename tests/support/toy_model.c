#include "tests/support/toy_model.h"

#include <stdlib.h>
#include <string.h>

#include "proto/metric_table.h"

int64_t toy_time_ms;

static size_t toy_metrics;
static _Alignas(64) uint8_t memory[256 << 10];

static struct mrt_linear toy_linear(struct mrt_arena *arena, struct random *random, size_t rows,
                                    size_t cols)
{
    const size_t bytes = mrt_round_up(rows, MRT_TILE_ROWS) * mrt_round_up(cols, MRT_TILE_COLS);
    int8_t *weights = mrt_take(arena, bytes, 1);
    float *scales = mrt_take_floats(arena, rows), *biases = mrt_take_floats(arena, rows);
    for (size_t i = 0; i < bytes; i++)
        weights[i] = (int8_t)(127 * random_signed(random));
    for (size_t i = 0; i < rows; i++) {
        scales[i] = 1e-3F;
        biases[i] = (float)(0.1 * random_signed(random));
    }
    return (struct mrt_linear){weights, scales, biases};
}

/* No demand leaves its range. The first metric predicts each response that needs it. */
static void add_roles(struct mrt_model *model, struct mrt_arena *arena, struct random *random)
{
    float *limits = mrt_take_floats(arena, model->metrics),
          *highs = mrt_take_floats(arena, model->metrics);
    uint16_t *places = mrt_take(arena, model->metrics + 1, sizeof *places);
    struct mrt_predictor *p = &model->predictor;
    *p = (struct mrt_predictor){.inputs = 1, .hidden = 16, places, model->scales, model->scales};
    for (size_t i = 0; i < model->metrics; i++) {
        model->meanings[i] = catalogue[i].meaning;
        limits[i] = 100 * catalogue[i].floor;
        highs[i] = 1e30F;
        if (mrt_needs_prediction(model->meanings[i]))
            places[1 + p->outputs++] = (uint16_t)i;
    }
    model->usual = model->lows = p->lows = mrt_take_floats(arena, model->metrics);
    model->limits = limits;
    model->highs = p->highs = highs;
    p->direct = toy_linear(arena, random, p->outputs, 2);
    p->up = toy_linear(arena, random, p->hidden, 2);
    p->down = toy_linear(arena, random, p->outputs, p->hidden);
}

struct mrt_model *toy_model(size_t metrics)
{
    static struct mrt_model model;
    static struct metric_table table;
    struct mrt_arena arena = {.base = memory};
    struct random random = {1};
    memset(memory, 0, sizeof memory);
    float *carry = mrt_take_floats(&arena, metrics);
    for (size_t i = 0; i < metrics; i++)
        carry[i] = 0.5F;
    metric_table_init(&table);
    model = metric_table_model(&table, 1000);
    toy_metrics = metrics;
    model.id = 0x1234;
    model.names_bytes = (uint32_t)(mrt_model_name(&model, metrics) - table.names);
    model.metrics = (uint32_t)metrics;
    model.shape = mrt_default_shape(metrics);
    model.centers = table.floors;
    model.feature_scales = mrt_take_floats(&arena, metrics * MRT_FEATURES);
    model.pattern_count = 1;
    struct mrt_pattern *general = model.patterns;
    *general = (struct mrt_pattern){.centre = model.feature_scales,
                                    .mean = model.feature_scales,
                                    .variance = carry,
                                    .within = carry,
                                    .weights = carry,
                                    .network.carry = carry};
    const struct mrt_shape *s = &model.shape;
    struct mrt_network *net = &general->network;
    net->embed = toy_linear(&arena, &random, s->width, metrics);
    net->head = toy_linear(&arena, &random, metrics, s->width);
    for (struct mrt_layer *layer = net->layers; layer < net->layers + s->layers; layer++) {
        layer->qkv = toy_linear(&arena, &random, 3 * (size_t)s->width, s->width);
        layer->mix = toy_linear(&arena, &random, s->width, s->width);
        layer->router = toy_linear(&arena, &random, s->experts, s->width);
        for (size_t e = 0; e < s->experts; e++) {
            layer->up[e] = toy_linear(&arena, &random, s->hidden, s->width);
            layer->down[e] = toy_linear(&arena, &random, s->width, s->hidden);
        }
    }
    add_roles(&model, &arena, &random);
    return &model;
}

void toy_sample(struct random *random, size_t metrics, float *values)
{
    const double common = random_signed(random);
    for (size_t i = 0; i < metrics; i++)
        values[i] = catalogue[i].floor * (float)(10 + common + random_signed(random));
}

struct mrt_detector *toy_detector(const struct mrt_model *model,
                                  const struct mrt_baseline *baseline,
                                  const struct mrt_kernel *kernel)
{
    void *bytes = malloc(mrt_detector_bytes(model));
    if (!bytes)
        abort();
    return mrt_detector_init(bytes, model, baseline, kernel);
}

struct mrt_verdict toy_feed(struct mrt_detector *detector, struct random *random, size_t count)
{
    struct mrt_verdict verdict = {0};
    float values[CATALOGUE_COUNT] = {0};
    while (count--) {
        toy_sample(random, toy_metrics, values);
        verdict = mrt_detector_step(detector, toy_time_ms += 1000, MRT_NO_JOB_RECORDS, values);
    }
    return verdict;
}
