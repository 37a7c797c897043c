#include "trainer/nn/transformer.h"

#define BALANCE_WEIGHT ((real)0.003)

/* The head starts small and the carry at a half, so an untrained network already expects the next
 * sample to lie between the last one and the node's mean. */
static void take_weights(struct transformer *net, struct random *random)
{
    const struct mrt_shape *s = &net->shape;
    struct weights *weights = &net->weights;
    net->carry = weights_take(weights, 1, s->channels);
    for (size_t i = 0; net->carry.value && i < s->channels; i++)
        net->carry.value[i] = (real)0.5;
    net->embed = weights_take_dense(weights, s->width, s->channels, 1, random);
    for (size_t i = 0; i < s->layers; i++) {
        struct transformer_layer *layer = &net->layers[i];
        layer->qkv = weights_take_dense(weights, 3 * (size_t)s->width, s->width, 0.7, random);
        layer->mix = weights_take_dense(weights, s->width, s->width, 0.3, random);
        layer->router = weights_take_dense(weights, s->experts, s->width, 0.5, random);
        for (size_t e = 0; e < s->experts; e++) {
            layer->up[e] = weights_take_dense(weights, s->hidden, s->width, 1, random);
            layer->down[e] = weights_take_dense(weights, s->width, s->hidden, 0.3, random);
        }
    }
    net->head = weights_take_dense(weights, s->channels, s->width, 0.02, random);
}

void transformer_init(struct transformer *net, struct mrt_shape shape, struct random *random)
{
    *net = (struct transformer){.shape = shape};
    take_weights(net, random);
    weights_allocate(&net->weights);
    take_weights(net, random);
}

void transformer_free(struct transformer *net)
{
    weights_free(&net->weights);
}

static struct tensor *add_experts(const struct transformer_layer *layer, struct tape *tape,
                                  struct tensor *state, struct tensor **balance)
{
    const struct tensor *normal = op_normalise(tape, state);
    const struct tensor *gates = op_softmax(tape, op_dense(tape, normal, &layer->router));
    for (size_t e = 0; e < gates->cols; e++) {
        const struct route *route = route_rows(tape, gates, e);
        const struct tensor *hidden =
            op_relu(tape, op_dense(tape, op_gather(tape, normal, route), &layer->up[e]));
        state = op_scatter(tape, state, op_dense(tape, hidden, &layer->down[e]), gates, route);
        *balance = op_add_balance(tape, *balance, gates, route, BALANCE_WEIGHT);
    }
    return state;
}

struct transformer_output transformer_run(const struct transformer *net, struct tape *tape,
                                          const struct tensor *samples, size_t length)
{
    const struct attention attention = {length, net->shape.heads, net->shape.window};
    struct tensor *balance = tape_constant(tape, 1, 1);
    balance->grad = tape_alloc(tape, 1, sizeof(real));
    balance->value[0] = balance->grad[0] = 0;

    struct tensor *state = op_dense(tape, samples, &net->embed);
    for (size_t i = 0; i < net->shape.layers; i++) {
        const struct transformer_layer *layer = &net->layers[i];
        const struct tensor *qkv = op_dense(tape, op_normalise(tape, state), &layer->qkv);
        state =
            op_add(tape, state, op_dense(tape, op_attention(tape, qkv, attention), &layer->mix));
        state = add_experts(layer, tape, state, &balance);
    }
    const struct tensor *head = op_dense(tape, op_normalise(tape, state), &net->head);
    return (struct transformer_output){
        op_add(tape, head, op_scale_columns(tape, samples, &net->carry)), balance};
}
