/* Reads and writes the shared part. It is a row of sections, each with a tag and a size. A reader
 * passes over a tag that it does not know, and over what follows the fields that it knows. */
#include <string.h>

#include "model_rt/base/arena.h"
#include "model_rt/format/model.h"
#include "model_rt/format/part.h"
#include "model_rt/nn/kernel.h"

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

static bool shape_is_sound(const struct mrt_model *model)
{
    const struct mrt_shape *s = &model->shape;
    return model->id && model->interval_ms && up_to(model->metrics, MRT_MAX_METRICS) &&
           up_to(model->pattern_count, MRT_MAX_PATTERNS) && up_to(s->channels, MRT_MAX_CHANNELS) &&
           up_to(s->layers, MRT_MAX_LAYERS) && up_to(s->width, MRT_MAX_COLS) &&
           up_to(s->heads, 8) && s->width % s->heads == 0 && up_to(s->experts, MRT_MAX_EXPERTS) &&
           up_to(s->hidden, MRT_MAX_COLS) && up_to(s->window, MRT_MAX_WINDOW);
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

static void walk_shape(struct mrt_cursor *cursor, struct mrt_model *model)
{
    mrt_walk_field(cursor, &model->id, sizeof model->id);
    mrt_walk_field(cursor, &model->samples, sizeof model->samples);
    mrt_walk_field(cursor, &model->interval_ms, sizeof model->interval_ms);
    mrt_walk_field(cursor, &model->metrics, sizeof model->metrics);
    mrt_walk_field(cursor, &model->pattern_count, sizeof model->pattern_count);
    mrt_walk_field(cursor, &model->names_bytes, sizeof model->names_bytes);
    mrt_walk_field(cursor, &model->shape, sizeof model->shape);
    cursor->bad |= cursor->in && !shape_is_sound(model);
}

/* The settings that version 1 has, and that every later file begins with. */
enum { FIRST_TUNING_BYTES = 76 };

static void walk_tuning(struct mrt_cursor *cursor, struct mrt_model *model)
{
    const size_t stored = cursor->version == 1 ? FIRST_TUNING_BYTES : cursor->size - cursor->at;
    const bool partial = cursor->in && stored < sizeof model->tuning;
    if (cursor->in)
        model->tuning = mrt_default_tuning;
    mrt_walk_field(cursor, &model->tuning, partial ? stored : sizeof model->tuning);
    cursor->bad |= cursor->in && !tuning_is_sound(&model->tuning);
}

static void walk_metrics(struct mrt_cursor *cursor, struct mrt_model *model)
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
    cursor->bad = cursor->bad || (cursor->in && !metrics_are_sound(model));
}

static void walk_patterns(struct mrt_cursor *cursor, struct mrt_model *model)
{
    const size_t n = model->shape.channels;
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

static void walk_roles(struct mrt_cursor *cursor, struct mrt_model *model)
{
    mrt_walk_field(cursor, model->meanings, model->metrics);
    model->usual = mrt_walk_floats(cursor, model->usual, model->metrics);
    model->limits = mrt_walk_floats(cursor, model->limits, model->metrics);
    model->lows = mrt_walk_floats(cursor, model->lows, model->metrics);
    model->highs = mrt_walk_floats(cursor, model->highs, model->metrics);
    for (size_t i = 0; cursor->in && !cursor->bad && i < model->metrics; i++)
        cursor->bad = model->meanings[i].role >= MRT_ROLES ||
                      model->meanings[i].subject >= MRT_SUBJECTS || model->limits[i] <= 0;
}

static void walk_predictor(struct mrt_cursor *cursor, struct mrt_model *model)
{
    struct mrt_predictor *p = &model->predictor;
    mrt_walk_field(cursor, &p->inputs, sizeof p->inputs);
    mrt_walk_field(cursor, &p->outputs, sizeof p->outputs);
    mrt_walk_field(cursor, &p->hidden, sizeof p->hidden);
    cursor->bad |= p->inputs > MRT_MAX_INPUTS || p->outputs > MRT_MAX_OUTPUTS ||
                   p->hidden > MRT_MAX_OUTPUTS || (p->outputs && (!p->inputs || !p->hidden));
    const size_t both = (size_t)p->inputs + p->outputs;
    p->metrics = mrt_walk_bytes(cursor, p->metrics, both * sizeof *p->metrics);
    p->centers = mrt_walk_floats(cursor, p->centers, both);
    p->scales = mrt_walk_floats(cursor, p->scales, both);
    p->lows = mrt_walk_floats(cursor, p->lows, p->inputs);
    p->highs = mrt_walk_floats(cursor, p->highs, p->inputs);
    walk_linear(cursor, &p->direct, p->outputs, 2 * (size_t)p->inputs);
    walk_linear(cursor, &p->up, p->hidden, 2 * (size_t)p->inputs);
    walk_linear(cursor, &p->down, p->outputs, p->hidden);
    for (size_t i = 0; cursor->in && !cursor->bad && i < both; i++)
        cursor->bad = p->metrics[i] >= model->metrics || p->scales[i] <= 0;
}

static void walk_dial(struct mrt_cursor *cursor, struct mrt_model *model)
{
    mrt_walk_field(cursor, &model->calibrated, sizeof model->calibrated);
    mrt_walk_field(cursor, &model->false_alerts, sizeof model->false_alerts);
    cursor->bad |= !between(model->false_alerts, 0, 1e6F);
}

/* In the order of the file. Version 1 is the first four, without tags or sizes. */
static const struct section {
    char tag[5];
    void (*walk)(struct mrt_cursor *cursor, struct mrt_model *model);
} sections[] = {
    {"SHAP", walk_shape}, {"TUNE", walk_tuning},    {"METR", walk_metrics}, {"PATT", walk_patterns},
    {"ROLE", walk_roles}, {"PRED", walk_predictor}, {"DIAL", walk_dial},
};

enum { SECTIONS = sizeof sections / sizeof *sections, FIRST_SECTIONS = 4, TAG_BYTES = 4 };

static bool read_version_1(struct mrt_cursor *cursor, struct mrt_model *model)
{
    for (size_t i = 0; i < FIRST_SECTIONS && !cursor->bad; i++)
        sections[i].walk(cursor, model);
    const char *name = model->names;
    for (size_t i = 0; !cursor->bad && i < model->metrics; i++, name = mrt_next_name(name))
        model->meanings[i] = mrt_without_prediction(mrt_guess_meaning(name));
    return !cursor->bad && cursor->at == cursor->size;
}

static bool read_sections(struct mrt_cursor *cursor, struct mrt_model *model)
{
    size_t next = 0;
    while (!cursor->bad && cursor->at < cursor->size) {
        char tag[TAG_BYTES] = "";
        uint32_t size = 0;
        mrt_walk_field(cursor, tag, sizeof tag);
        mrt_walk_field(cursor, &size, sizeof size);
        struct mrt_cursor inner = *cursor;
        mrt_walk_bytes(cursor, NULL, size);
        inner.size = cursor->at;
        if (!cursor->bad && next < SECTIONS && memcmp(tag, sections[next].tag, sizeof tag) == 0)
            sections[next++].walk(&inner, model);
        cursor->bad |= inner.bad;
    }
    return !cursor->bad && next == SECTIONS;
}

bool mrt_model_read(struct mrt_model *model, const void *part, size_t size, struct error *err)
{
    struct mrt_cursor cursor;
    if (!mrt_part_open(part, size, MRT_PART_SHARED, &cursor, err))
        return false;
    memset(model, 0, sizeof *model);
    return (cursor.version == 1 ? read_version_1(&cursor, model) : read_sections(&cursor, model)) ||
           FAIL(err, MRT_REMEDY_DAMAGED,
                "the model is corrupt: its contents do not fit its shape, or are out of range");
}

size_t mrt_model_write(const struct mrt_model *model, void *out)
{
    struct mrt_model copy = *model;
    struct mrt_cursor cursor = mrt_part_begin(out);
    for (const struct section *section = sections; section < sections + SECTIONS; section++) {
        struct mrt_cursor measure = {0};
        section->walk(&measure, &copy);
        uint32_t size = (uint32_t)measure.at;
        mrt_walk_bytes(&cursor, section->tag, TAG_BYTES);
        mrt_walk_field(&cursor, &size, sizeof size);
        section->walk(&cursor, &copy);
    }
    return mrt_part_seal(&cursor, MRT_PART_SHARED);
}
