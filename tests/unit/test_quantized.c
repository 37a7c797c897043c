/* The int8 network, a token at a time, against the float one over a whole sequence. */
#include "tests/support/unit.h"

#include "model_rt/nn/net.h"
#include "trainer/nn/quantize.h"

enum { METRICS = 13, LENGTH = 150 }; /* not whole tiles, and several turns of the ring */

/* Simulated: waves of several periods, which take memory to predict. */
static struct tensor *waves(struct tape *tape, size_t first)
{
    struct tensor *x = tape_constant(tape, LENGTH, METRICS);
    for (size_t t = 0; t < LENGTH; t++)
        for (size_t i = 0; i < METRICS; i++)
            x->value[t * METRICS + i] = 1.5F * sinf((float)(first + t) * (0.9F + 0.17F * (float)i));
    return x;
}

/* The root mean square of the difference, over that of the float network's output. */
static double disagreement(const struct transformer *net, struct mrt_shape shape,
                           const struct mrt_network *network)
{
    struct tape tape = {0};
    const struct tensor *x = waves(&tape, 5000);
    const float *expected = transformer_run(net, &tape, x, LENGTH).predictions->value;
    struct mrt_net stream;
    struct mrt_arena arena = {0};
    mrt_net_lay_out(&stream, &shape, mrt_kernel_pick(0), &arena);
    arena = (struct mrt_arena){calloc(arena.used, 1), 0};
    mrt_net_lay_out(&stream, &shape, mrt_kernel_pick(mrt_cpu_features()), &arena);

    mrt_net_restart(&stream, network);
    double errors = 0, sizes = 0;
    for (size_t t = 0; t < LENGTH; t++) {
        float prediction[METRICS];
        mrt_net_step(&stream, x->value + t * METRICS, prediction);
        for (size_t i = 0; i < METRICS; i++) {
            errors += pow(prediction[i] - expected[t * METRICS + i], 2);
            sizes += pow(expected[t * METRICS + i], 2);
        }
    }
    free(arena.base);
    tape_free(&tape);
    return sqrt(errors / sizes);
}

TEST(a_trained_network_loses_little_to_rounding)
{
    struct transformer net;
    struct tape tape = {0};
    struct mrt_shape shape = mrt_default_shape(METRICS);
    transformer_init(&net, shape, &(struct random){0});
    double loss = 1;
    for (size_t step = 0; step < 200; step++) {
        tape_reset(&tape);
        const struct transformer_output output =
            transformer_run(&net, &tape, waves(&tape, 17 * step), LENGTH);
        const struct tensor *huber =
            op_huber(&tape, output.predictions, waves(&tape, 17 * step + 1), NULL, 1);
        loss = huber->value[0];
        tape_backward(&tape, op_add(&tape, huber, output.balance));
        weights_update(&net.weights, 5e-3);
    }
    assert_true(loss < 0.1); /* it has learned, so its attention and experts matter */

    const struct mrt_network network = quantize(&net, &tape);
    assert_near(disagreement(&net, shape, &network), 0, 0.03);

    struct transformer restored;
    transformer_init(&restored, shape, &(struct random){9});
    dequantize(&restored, network);
    assert_near(disagreement(&restored, shape, &network), 0, 0.03);
    transformer_free(&restored);

    shape.window = 1; /* the comparison can tell a stream that differs */
    assert_true(disagreement(&net, shape, &network) > 0.3);
    tape_free(&tape);
    transformer_free(&net);
}

TEST(the_stream_sees_the_same_window_as_the_batch)
{
    struct transformer net;
    struct tape tape = {0};
    struct mrt_shape shape = mrt_default_shape(METRICS);
    shape.window = 5;
    shape.experts = 1; /* a near tie between experts may round either way */
    transformer_init(&net, shape, &(struct random){1});
    for (size_t i = 0; i < METRICS; i++)
        net.carry.value[i] = 0;
    for (size_t i = 0; i < tensor_size(&net.layers[0].mix.weights); i++)
        net.layers[0].mix.weights.value[i] *= 10;

    const struct mrt_network network = quantize(&net, &tape);
    assert_near(disagreement(&net, shape, &network), 0, 0.03);
    for (shape.window = 4; shape.window <= 6; shape.window += 2)
        assert_true(disagreement(&net, shape, &network) > 0.1);
    tape_free(&tape);
    transformer_free(&net);
}

RUN_TESTS(CASE(a_trained_network_loses_little_to_rounding),
          CASE(the_stream_sees_the_same_window_as_the_batch))
