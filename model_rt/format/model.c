#include "model_rt/format/model.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "model_rt/base/arena.h"
#include "model_rt/format/part.h"
#include "model_rt/nn/kernel.h"

const struct mrt_tuning mrt_default_tuning = {
    .fast = 0.33F,
    .slow = 0.05F,
    .slow_share = {0.5F, 0},
    .level_weight = {0.25F, 0.85F},
    .level_ridge = 0.2F,
    .residual_ridge = 0.003F,
    .job_ridge = 0.005F,
    .drift = 2e-4F,
    .thresholds = {1.3F, 1.5F},
    .sigmas = 5,
    .alerts = {{0.95F, 4, 7}, {0.95F, 4, 5}},
};

struct mrt_shape mrt_default_shape(size_t channels)
{
    return (struct mrt_shape){.channels = (uint32_t)channels,
                              .layers = 2,
                              .width = 48,
                              .heads = 3,
                              .experts = 3,
                              .hidden = 96,
                              .window = 20};
}

static void walk_header(struct mrt_cursor *cursor, struct mrt_model *model)
{
    mrt_walk_field(cursor, &model->id, sizeof model->id);
    mrt_walk_field(cursor, &model->samples, sizeof model->samples);
    mrt_walk_field(cursor, &model->interval_ms, sizeof model->interval_ms);
    mrt_walk_field(cursor, &model->metrics, sizeof model->metrics);
    mrt_walk_field(cursor, &model->pattern_count, sizeof model->pattern_count);
    mrt_walk_field(cursor, &model->names_bytes, sizeof model->names_bytes);
    mrt_walk_field(cursor, &model->shape, sizeof model->shape);
    mrt_walk_field(cursor, &model->tuning, sizeof model->tuning);
}

static void walk_linear(struct mrt_cursor *cursor, struct mrt_linear *linear, size_t rows,
                        size_t cols)
{
    const size_t bytes = mrt_round_up(rows, MRT_TILE_ROWS) * mrt_round_up(cols, MRT_TILE_COLS);
    linear->weights = mrt_walk_bytes(cursor, linear->weights, bytes);
    linear->scales = mrt_walk_floats(cursor, linear->scales, rows);
    linear->biases = mrt_walk_floats(cursor, linear->biases, rows);
}

static void walk_network(struct mrt_cursor *cursor, struct mrt_network *net,
                         const struct mrt_shape *shape)
{
    const size_t width = shape->width;
    net->carry = mrt_walk_floats(cursor, net->carry, shape->channels);
    walk_linear(cursor, &net->embed, width, shape->channels);
    for (struct mrt_layer *layer = net->layers; layer < net->layers + shape->layers; layer++) {
        walk_linear(cursor, &layer->qkv, 3 * width, width);
        walk_linear(cursor, &layer->mix, width, width);
        walk_linear(cursor, &layer->router, shape->experts, width);
        for (size_t e = 0; e < shape->experts; e++) {
            walk_linear(cursor, &layer->up[e], shape->hidden, width);
            walk_linear(cursor, &layer->down[e], width, shape->hidden);
        }
    }
    walk_linear(cursor, &net->head, shape->channels, width);
}

static void walk_arrays(struct mrt_cursor *cursor, struct mrt_model *model)
{
    const size_t n = model->shape.channels;
    model->names = mrt_walk_bytes(cursor, model->names, model->names_bytes);
    model->kinds = mrt_walk_bytes(cursor, model->kinds, model->metrics);
    model->channels = mrt_walk_bytes(cursor, model->channels, model->metrics);
    model->signs = mrt_walk_bytes(cursor, model->signs, model->metrics);
    model->centers = mrt_walk_floats(cursor, model->centers, model->metrics);
    model->scales = mrt_walk_floats(cursor, model->scales, model->metrics);
    model->noise = mrt_walk_floats(cursor, model->noise, n);
    model->feature_scales = mrt_walk_floats(cursor, model->feature_scales, n * MRT_FEATURES);
    for (struct mrt_pattern *p = model->patterns; p < model->patterns + model->pattern_count; p++) {
        mrt_walk_field(cursor, &p->samples, sizeof p->samples);
        mrt_walk_field(cursor, &p->radius, sizeof p->radius);
        p->centre = mrt_walk_floats(cursor, p->centre, n * MRT_FEATURES);
        p->mean = mrt_walk_floats(cursor, p->mean, n);
        p->variance = mrt_walk_floats(cursor, p->variance, n);
        p->within = mrt_walk_floats(cursor, p->within, n);
        p->weights = mrt_walk_floats(cursor, p->weights, n);
        walk_network(cursor, &p->network, &model->shape);
    }
}

static bool up_to(uint32_t value, uint32_t most)
{
    return value >= 1 && value <= most;
}

static bool between(float value, float least, float most)
{
    return value >= least && value <= most;
}

static bool tuning_is_sound(const struct mrt_tuning *t)
{
    for (size_t mode = 0; mode < MRT_MODES; mode++)
        if (!between(t->slow_share[mode], 0, 1) || !between(t->level_weight[mode], 0, 1) ||
            !between(t->thresholds[mode], 1e-3F, 1e9F) ||
            !between(t->alerts[mode].close_ratio, 1e-3F, 1) || !t->alerts[mode].open_after ||
            !t->alerts[mode].close_after)
            return false;
    return between(t->fast, 1e-3F, 1) && between(t->slow, 1e-3F, 1) &&
           between(t->level_ridge, 1e-6F, 1e3F) && between(t->residual_ridge, 1e-6F, 1e3F) &&
           between(t->job_ridge, 1e-6F, 1e3F) && between(t->drift, 0, 0.1F) &&
           between(t->sigmas, 0, 1e3F);
}

static bool header_is_sound(const struct mrt_model *model)
{
    const struct mrt_shape *s = &model->shape;
    return model->id && model->interval_ms && up_to(model->metrics, MRT_MAX_METRICS) &&
           up_to(model->pattern_count, MRT_MAX_PATTERNS) && up_to(s->channels, MRT_MAX_CHANNELS) &&
           up_to(s->layers, MRT_MAX_LAYERS) && up_to(s->width, MRT_MAX_COLS) &&
           up_to(s->heads, 8) && s->width % s->heads == 0 && up_to(s->experts, MRT_MAX_EXPERTS) &&
           up_to(s->hidden, MRT_MAX_COLS) && up_to(s->window, MRT_MAX_WINDOW) &&
           tuning_is_sound(&model->tuning);
}

static bool metrics_are_sound(const struct mrt_model *model)
{
    size_t names = 0;
    for (size_t i = 0; i < model->names_bytes; i++)
        names += model->names[i] == '\0';
    if (names != model->metrics || model->names[model->names_bytes - 1] != '\0')
        return false;
    for (size_t i = 0; i < model->metrics; i++)
        if (model->kinds[i] > MRT_CHANGE || model->channels[i] >= model->shape.channels ||
            model->signs[i] * model->signs[i] != 1 || model->scales[i] <= 0)
            return false;
    return true;
}

bool mrt_model_read(struct mrt_model *model, const void *part, size_t size, struct error *err)
{
    struct mrt_cursor cursor;
    if (!mrt_part_open(part, size, MRT_PART_SHARED, &cursor, err))
        return false;
    memset(model, 0, sizeof *model);
    walk_header(&cursor, model);
    if (cursor.bad || !header_is_sound(model))
        return FAIL(err, MRT_REMEDY_DAMAGED,
                    "the model is corrupt: its shape or settings are out of range");
    walk_arrays(&cursor, model);
    if (cursor.bad || cursor.at != size || !metrics_are_sound(model))
        return FAIL(err, MRT_REMEDY_DAMAGED,
                    "the model is corrupt: its contents do not fit its shape");
    return true;
}

size_t mrt_model_write(const struct mrt_model *model, void *out)
{
    struct mrt_model copy = *model;
    struct mrt_cursor cursor = mrt_part_begin(out);
    walk_header(&cursor, &copy);
    walk_arrays(&cursor, &copy);
    return mrt_part_seal(&cursor, MRT_PART_SHARED);
}

const char *mrt_next_name(const char *name)
{
    return name + strlen(name) + 1;
}

const char *mrt_model_name(const struct mrt_model *model, size_t metric)
{
    const char *name = model->names;
    while (metric--)
        name = mrt_next_name(name);
    return name;
}

void mrt_format_id(uint64_t id, char text[MRT_ID_CHARS])
{
    snprintf(text, MRT_ID_CHARS, "%016" PRIx64, id);
}

bool mrt_model_suits(const struct mrt_model *model, int64_t interval_ms, struct error *err)
{
    const int64_t trained = model->interval_ms;
    return (interval_ms >= trained - trained / 10 && interval_ms <= trained + trained / 10) ||
           FAIL(err, "its scores may mislead: train a model at this interval",
                "the model was trained at an interval of %gs, and these samples are %gs apart",
                (double)trained / 1e3, (double)interval_ms / 1e3);
}
