/* The float loops here add in one fixed order, yet vectorise: each runs across independent sums. */
#include "model_rt/nn/net.h"

#include "model_rt/base/maths.h"

static size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

void mrt_net_lay_out(struct mrt_net *net, const struct mrt_shape *s,
                     const struct mrt_kernel *kernel, struct mrt_arena *arena)
{
    const size_t ring = (size_t)s->layers * s->window * s->width;
    const size_t widest =
        mrt_round_up(larger(larger(3 * (size_t)s->width, s->hidden), s->channels), MRT_TILE_ROWS);
    *net = (struct mrt_net){.shape = s};
    net->keys = mrt_take_floats(arena, ring);
    net->values = mrt_take_floats(arena, ring);
    net->state = mrt_take_floats(arena, s->width);
    net->branch = mrt_take_floats(arena, s->width);
    net->wide = mrt_take_floats(arena, widest);
    net->multiplier = mrt_multiplier_lay_out(kernel, widest, arena);
}

void mrt_net_restart(struct mrt_net *net, const struct mrt_network *weights)
{
    net->weights = weights;
    net->slot = net->filled = 0;
}

/* Quantizes the state. Normalising it by its root mean square only changes the step. */
static float quantize_normalised(struct mrt_net *net)
{
    const size_t width = net->shape->width;
    float squares = 0;
    for (size_t i = 0; i < width; i++)
        squares += net->state[i] * net->state[i];
    return mrt_quantize(&net->multiplier, net->state, width) /
           mrt_sqrt(squares / (float)width + MRT_NORM_EPSILON);
}

/* y[n] = the sum over rows of weights[row] * matrix[row][n], where rows lie `stride` apart. */
static void weigh_rows(const float *restrict matrix, size_t stride, const float *restrict weights,
                       size_t rows, size_t n, float *restrict y)
{
    enum { BLOCK = 16, LANES = 4 };
    size_t i = 0;
    for (; i + BLOCK <= n; i += BLOCK) {
        float sums[BLOCK] = {0};
        for (size_t row = 0; row < rows; row++)
            for (size_t k = 0; k < BLOCK; k++)
                sums[k] += weights[row] * matrix[row * stride + i + k];
        memcpy(y + i, sums, sizeof sums);
    }
    for (; i + LANES <= n; i += LANES) {
        float sums[LANES] = {0};
        for (size_t row = 0; row < rows; row++)
            for (size_t k = 0; k < LANES; k++)
                sums[k] += weights[row] * matrix[row * stride + i + k];
        memcpy(y + i, sums, sizeof sums);
    }
    for (; i < n; i++) {
        y[i] = 0;
        for (size_t row = 0; row < rows; row++)
            y[i] += weights[row] * matrix[row * stride + i];
    }
}

/* Turns scores into unnormalised softmax weights, and returns their sum. */
static float exponentiate(float *scores, size_t n)
{
    float top = scores[0], total = 0;
    for (size_t i = 1; i < n; i++)
        top = mrt_max(scores[i], top);
    for (size_t i = 0; i < n; i++)
        scores[i] = mrt_exp(scores[i] - top);
    for (size_t i = 0; i < n; i++)
        total += scores[i];
    return total;
}

static void add_attention(struct mrt_net *net, size_t index, const float *distances)
{
    const struct mrt_shape *s = net->shape;
    const struct mrt_layer *layer = &net->weights->layers[index];
    const size_t width = s->width, window = s->window, size = width / s->heads;
    float *keys = net->keys + index * window * width;
    float *values = net->values + index * window * width;

    mrt_apply(&net->multiplier, &layer->qkv, 3 * width, width, quantize_normalised(net), net->wide);
    for (size_t i = 0; i < width; i++)
        keys[i * window + net->slot] = net->wide[width + i];
    memcpy(values + net->slot * width, net->wide + 2 * width, width * sizeof *values);

    const float temper = 1.0F / mrt_sqrt((float)size);
    for (size_t head = 0; head < s->heads; head++) {
        const size_t first = head * size;
        const float slope = mrt_alibi_slope(head);
        float scores[MRT_MAX_WINDOW] = {0};
        weigh_rows(keys + first * window, window, net->wide + first, size, net->filled, scores);
        for (size_t i = 0; i < net->filled; i++)
            scores[i] = scores[i] * temper - slope * distances[i];
        const float share = 1.0F / exponentiate(scores, net->filled);
        weigh_rows(values + first, width, scores, net->filled, size, net->branch + first);
        for (size_t i = first; i < first + size; i++)
            net->branch[i] *= share;
    }

    mrt_apply(&net->multiplier, &layer->mix, width, width,
              mrt_quantize(&net->multiplier, net->branch, width), net->wide);
    for (size_t i = 0; i < width; i++)
        net->state[i] += net->wide[i];
}

/* Only the expert that the router likes best runs, weighted by the router's confidence. */
static void add_expert(struct mrt_net *net, const struct mrt_layer *layer)
{
    const struct mrt_shape *s = net->shape;
    const float step = quantize_normalised(net);
    float votes[MRT_MAX_EXPERTS] = {0};
    mrt_apply(&net->multiplier, &layer->router, s->experts, s->width, step, votes);
    size_t best = 0;
    for (size_t e = 1; e < s->experts; e++)
        best = votes[e] > votes[best] ? e : best;
    const float gate = 1.0F / exponentiate(votes, s->experts);

    mrt_apply(&net->multiplier, &layer->up[best], s->hidden, s->width, step, net->wide);
    for (size_t i = 0; i < s->hidden; i++)
        net->wide[i] = mrt_max(net->wide[i], 0);
    mrt_apply(&net->multiplier, &layer->down[best], s->width, s->hidden,
              mrt_quantize(&net->multiplier, net->wide, s->hidden), net->branch);
    for (size_t i = 0; i < s->width; i++)
        net->state[i] += gate * net->branch[i];
}

void mrt_net_step(struct mrt_net *net, const float *sample, float *prediction)
{
    const struct mrt_network *weights = net->weights;
    const struct mrt_shape *s = net->shape;
    net->slot = net->filled < s->window ? net->filled++ : (net->slot + 1) % s->window;
    float distances[MRT_MAX_WINDOW] = {0};
    for (uint32_t i = 0; i < net->filled; i++)
        distances[i] = (float)(i <= net->slot ? net->slot - i : net->slot + s->window - i);

    mrt_apply(&net->multiplier, &weights->embed, s->width, s->channels,
              mrt_quantize(&net->multiplier, sample, s->channels), net->state);
    for (size_t i = 0; i < s->layers; i++) {
        add_attention(net, i, distances);
        add_expert(net, &weights->layers[i]);
    }
    mrt_apply(&net->multiplier, &weights->head, s->channels, s->width, quantize_normalised(net),
              prediction);
    for (size_t i = 0; i < s->channels; i++)
        prediction[i] += weights->carry[i] * sample[i];
}
