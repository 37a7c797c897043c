#include "trainer/drill/staged.h"

enum { FILLING_MIB = 8192, STORM_ERRORS = 40 };

void drop_gpu(struct fake_node *node)
{
    node->gpus[0].lost = true;
}

void fill_gpu(struct fake_node *node)
{
    struct fake_gpu *gpu = &node->gpus[1];
    const bool full = gpu->used_mib + FILLING_MIB >= FAKE_GPU_MIB;
    gpu->used_mib = full ? FAKE_GPU_MIB : gpu->used_mib + FILLING_MIB;
    gpu->load_percent = full ? 0 : gpu->load_percent;
}

void share_gpu(struct fake_node *node)
{
    node->gpus[FAKE_GPUS - 1].load_percent = 98;
}

void hold_gpu(struct fake_node *node)
{
    node->leftover = true;
    node->gpus[FAKE_GPUS - 1].used_mib = FAKE_GPU_MIB / 4;
}

void storm_gpu(struct fake_node *node)
{
    node->gpus[3].corrected += STORM_ERRORS;
}

void storm_memory(struct fake_node *node)
{
    node->corrected += STORM_ERRORS;
}

void stick_sensors(struct fake_node *node)
{
    node->gpus[2].stuck = true;
}

void garble_port(struct fake_node *node)
{
    node->symbol_errors += STORM_ERRORS;
}

void unplug_ethernet(struct fake_node *node)
{
    node->unplugged = true;
}

void kill_node(struct fake_node *node)
{
    node->dead = true;
}
