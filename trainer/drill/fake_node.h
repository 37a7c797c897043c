/* A fake node for staged faults: a few numbers, written out as the files that an agent reads. */
#ifndef TRAINER_DRILL_FAKE_NODE_H
#define TRAINER_DRILL_FAKE_NODE_H

#include "common/files.h"

#define FAKE_NAME "fake-node"
#define FAKE_GPU(index) "0000:1" #index ":00.0"
#define FAKE_CONTROLLER "mc0"
#define FAKE_ADAPTER "mlx5_0"
#define FAKE_INTERFACE "eth0"
#define FAKE_PID "4242"          /* of the process `leftover`, which is in no job */
#define FAKE_HELPER "gpu-helper" /* in its folder; stands in for picket-nvml */

enum { FAKE_GPUS = 5, FAKE_GPU_MIB = 81920 };

struct fake_node {
    struct path root;
    struct fake_gpu {
        int load_percent, used_mib, corrected;
        bool lost, stuck;
        bool logged; /* its loss */
    } gpus[FAKE_GPUS];
    int corrected, symbol_errors;
    bool leftover; /* that process holds the last GPU */
    bool unplugged, dead;
    int step;
};

/* A healthy one, whose last GPU is idle. */
bool fake_node_make(struct fake_node *node, const char *root, struct error *err);

/* Writes its next moment. */
bool fake_node_step(struct fake_node *node, struct error *err);

#endif
