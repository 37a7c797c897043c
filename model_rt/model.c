#include "model_rt/model.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "model_rt/arena.h"
#include "model_rt/kernel.h"
#include "model_rt/part.h"

_Static_assert((int)MRT_MAX_METRICS <= (int)MRT_MAX_COLS, "the metrics are a matrix's columns");

const struct mrt_tuning mrt_default_tuning = {
    .smoothing = 0.2F,
    .level_weight = 0.5F,
    .ridge = 0.02F,
    .drift = 2e-4F,
    .sigmas = 5.0F,
    .min_threshold = 1.2F,
    .close_ratio = 0.85F,
    .open_after = 5,
    .close_after = 10,
};

struct mrt_shape mrt_default_shape(size_t metrics)
{
    return (struct mrt_shape){.metrics = (uint32_t)metrics,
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
    mrt_walk_field(cursor, &model->shape, sizeof model->shape);
    mrt_walk_field(cursor, &model->tuning, sizeof model->tuning);
    mrt_walk_field(cursor, &model->names_bytes, sizeof model->names_bytes);
}

static void walk_linear(struct mrt_cursor *cursor, struct mrt_linear *linear, size_t rows,
                        size_t cols)
{
    const size_t bytes = mrt_round_up(rows, MRT_TILE_ROWS) * mrt_round_up(cols, MRT_TILE_COLS);
    linear->weights = mrt_walk_bytes(cursor, linear->weights, bytes);
    linear->scales = mrt_walk_floats(cursor, linear->scales, rows);
    linear->biases = mrt_walk_floats(cursor, linear->biases, rows);
}

static void walk_arrays(struct mrt_cursor *cursor, struct mrt_model *model)
{
    const struct mrt_shape *shape = &model->shape;
    const size_t width = shape->width;
    model->names = mrt_walk_bytes(cursor, model->names, model->names_bytes);
    model->kinds = mrt_walk_bytes(cursor, model->kinds, shape->metrics);
    model->scales = mrt_walk_floats(cursor, model->scales, shape->metrics);
    model->carry = mrt_walk_floats(cursor, model->carry, shape->metrics);
    walk_linear(cursor, &model->embed, width, shape->metrics);
    for (struct mrt_layer *layer = model->layers; layer < model->layers + shape->layers; layer++) {
        walk_linear(cursor, &layer->qkv, 3 * width, width);
        walk_linear(cursor, &layer->mix, width, width);
        walk_linear(cursor, &layer->router, shape->experts, width);
        for (size_t e = 0; e < shape->experts; e++) {
            walk_linear(cursor, &layer->up[e], shape->hidden, width);
            walk_linear(cursor, &layer->down[e], width, shape->hidden);
        }
    }
    walk_linear(cursor, &model->head, shape->metrics, width);
}

static bool up_to(uint32_t value, uint32_t most)
{
    return value >= 1 && value <= most;
}

static bool between(float value, float least, float most)
{
    return value >= least && value <= most;
}

static bool header_is_sound(const struct mrt_model *model)
{
    const struct mrt_shape *s = &model->shape;
    const struct mrt_tuning *t = &model->tuning;
    return model->id && model->interval_ms && up_to(s->metrics, MRT_MAX_METRICS) &&
           up_to(s->layers, MRT_MAX_LAYERS) && up_to(s->width, MRT_MAX_COLS) &&
           up_to(s->heads, 8) && s->width % s->heads == 0 && up_to(s->experts, MRT_MAX_EXPERTS) &&
           up_to(s->hidden, MRT_MAX_COLS) && up_to(s->window, MRT_MAX_WINDOW) &&
           between(t->smoothing, 1e-3F, 1) && between(t->level_weight, 0, 1) &&
           between(t->ridge, 1e-6F, 1e3F) && between(t->drift, 0, 0.1F) &&
           between(t->sigmas, 0, 1e3F) && between(t->min_threshold, 1e-3F, 1e6F) &&
           between(t->close_ratio, 1e-3F, 1) && t->open_after && t->close_after;
}

static bool metrics_are_sound(const struct mrt_model *model)
{
    size_t names = 0;
    for (size_t i = 0; i < model->names_bytes; i++)
        names += model->names[i] == '\0';
    if (names != model->shape.metrics || model->names[model->names_bytes - 1] != '\0')
        return false;
    for (size_t i = 0; i < model->shape.metrics; i++)
        if (model->kinds[i] > MRT_CHANGE || model->scales[i] <= 0)
            return false;
    return true;
}

bool mrt_model_read(struct mrt_model *model, const void *part, size_t size, struct fault *why)
{
    struct mrt_cursor cursor;
    if (!mrt_part_open(part, size, MRT_PART_SHARED, &cursor, why))
        return false;
    memset(model, 0, sizeof *model);
    walk_header(&cursor, model);
    if (cursor.bad || !header_is_sound(model))
        return FAIL(why, MRT_REMEDY_DAMAGED,
                    "the model is corrupt: its shape or settings are out of range");
    walk_arrays(&cursor, model);
    if (cursor.bad || cursor.at != size || !metrics_are_sound(model))
        return FAIL(why, MRT_REMEDY_DAMAGED,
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

bool mrt_model_suits(const struct mrt_model *model, int64_t interval_ms, struct fault *why)
{
    const int64_t trained = model->interval_ms;
    return (interval_ms >= trained - trained / 10 && interval_ms <= trained + trained / 10) ||
           FAIL(why, "its scores may mislead: train a model at this interval",
                "the model was trained at an interval of %gs, and these samples are %gs apart",
                (double)trained / 1e3, (double)interval_ms / 1e3);
}
