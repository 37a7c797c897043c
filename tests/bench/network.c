/* usage: bench-network SECONDS PHASE_MS
 * Prints the shape of model_rt's network, and then times one token of it. */
#include "model_rt/nn/net.h"
#include "tests/bench/pace.h"
#include "tests/support/toy_model.h"

enum { CHANNELS = 64 };

static struct mrt_net net;

static void step(void)
{
    static float sample[CHANNELS], prediction[CHANNELS];
    static unsigned ticks;
    ticks++;
    sample[ticks % CHANNELS] = (float)(ticks % 7) - 3;
    mrt_net_step(&net, sample, prediction);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return EXIT_FAILURE;
    const struct mrt_model *model = toy_model(CHANNELS);
    const struct mrt_shape *s = &model->shape;
    static _Alignas(64) uint8_t memory[64 << 10];
    mrt_net_lay_out(&net, s, mrt_kernel_pick(mrt_cpu_features()), &(struct mrt_arena){memory});
    mrt_net_restart(&net, &model->patterns[0].network);
    printf("%u %u %u %u %u %u %u\n", s->channels, s->layers, s->width, s->heads, s->experts,
           s->hidden, s->window);
    pace(step, strtol(argv[1], NULL, 10), strtol(argv[2], NULL, 10));
    return EXIT_SUCCESS;
}
