#include "tests/support/toy_model.h"

#include <stdlib.h>
#include <string.h>

#include "proto/metric_table.h"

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
    float values[CATALOGUE_COUNT];
    while (count--) {
        toy_sample(random, detector->model->metrics, values);
        verdict = mrt_detector_step(detector, detector->time_ms + 1000, MRT_NO_JOB_RECORDS, values);
    }
    return verdict;
}
