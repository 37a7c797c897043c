/* usage: bench-network SECONDS PHASE_MS
 * Prints the shape of model_rt's network, and then times one token of it. */
#include "tests/bench/pace.h"
#include "tests/support/toy_model.h"

enum { CHANNELS = 64 };

static struct mrt_detector *detector;

static void step(void)
{
    static float sample[CHANNELS], prediction[CHANNELS];
    static unsigned ticks;
    ticks++;
    sample[ticks % CHANNELS] = (float)(ticks % 7) - 3;
    mrt_net_step(&detector->net, sample, prediction);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return EXIT_FAILURE;
    const struct mrt_model *model = toy_model(CHANNELS);
    const struct mrt_shape *s = &model->shape;
    detector = toy_detector(model, NULL, mrt_kernel_pick(mrt_cpu_features()));
    printf("%u %u %u %u %u %u %u\n", s->channels, s->layers, s->width, s->heads, s->experts,
           s->hidden, s->window);
    pace(step, strtol(argv[1], NULL, 10), strtol(argv[2], NULL, 10));
    return EXIT_SUCCESS;
}
