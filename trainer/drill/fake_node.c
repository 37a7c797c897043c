#include "trainer/drill/fake_node.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/text.h"
#include "proto/gpu_columns.h"

#define EDAC "sys/devices/system/edac/mc/" FAKE_CONTROLLER
#define PORT "sys/class/infiniband/" FAKE_ADAPTER "/ports/1"
#define ETHERNET "sys/class/net/" FAKE_INTERFACE

/* By a rename, so that the agent never reads half of it. Nothing here is worth a sync. */
__attribute__((format(printf, 4, 5))) static bool
put(const struct fake_node *node, struct error *err, const char *name, const char *format, ...)
{
    const struct path draft = path_join(node->root.text, "draft"),
                      path = path_join(node->root.text, name);
    struct path folder = path;
    *strrchr(folder.text, '/') = '\0';
    if (!node->step && !file_make_dirs(folder.text, 0700, err))
        return false;
    const int fd = open(draft.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0700);
    va_list args;
    va_start(args, format);
    const bool written = fd >= 0 && vdprintf(fd, format, args) >= 0;
    va_end(args);
    return (written & (close(fd) == 0) && rename(draft.text, path.text) == 0) ||
           FAIL_FILE(err, "write", path.text);
}

static void add_gpu(struct text *out, const struct fake_gpu *gpu, int index, int step)
{
    const int wiggle = gpu->stuck ? 0 : (step + index) % 3;
    text_add(out, "%d, 0000:1%d:00.0, GPU-fake-%d", index, index, index);
    if (gpu->lost) {
        for (int column = 0; column < 5; column++)
            text_add(out, ", [GPU is lost]");
        text_add(out, "\n");
        return;
    }
    text_add(out, ", %d, %d, %d, %d, ", gpu->load_percent, 70 + 6 * gpu->load_percent + wiggle,
             55 + wiggle, gpu->corrected);
    text_add(out, gpu->stuck ? "[N/A]\n" : "%d\n", gpu->used_mib);
}

static bool log_loss(const struct fake_node *node, struct fake_gpu *gpu, int index,
                     struct error *err)
{
    const struct path path = path_join(node->root.text, "dev/kmsg");
    const int fd = open(path.text, O_WRONLY | O_APPEND | O_CLOEXEC);
    gpu->logged = fd >= 0 && dprintf(fd,
                                     "4,%d,%d000,-;NVRM: Xid (PCI:0000:1%d:00): 79, pid=1, GPU has "
                                     "fallen off the bus.\n",
                                     node->step, node->step, index) > 0;
    close(fd);
    return gpu->logged || FAIL_FILE(err, "write", path.text);
}

bool fake_node_step(struct fake_node *node, struct error *err)
{
    char table[1024];
    struct text out = TEXT_IN(table);
    text_add(&out, "index, pci.bus_id, uuid, utilization.gpu, power.draw, temperature.gpu, "
                   "ecc.errors.corrected.volatile.total, memory.used\n");
    for (int i = 0; i < FAKE_GPUS; i++) {
        add_gpu(&out, &node->gpus[i], i, node->step);
        if (node->gpus[i].lost && !node->gpus[i].logged && !log_loss(node, &node->gpus[i], i, err))
            return false;
    }
    if (node->leftover)
        text_add(&out, GPU_SAYS_PROCESS FAKE_PID " %lld 0\n",
                 (long long)node->gpus[FAKE_GPUS - 1].used_mib << 20);
    const bool ok =
        put(node, err, "gpus", "%s" GPU_SAYS_LISTED "%d\n" GPU_SAYS_END "\n", table, FAKE_GPUS) &&
        put(node, err, EDAC "/ce_count", "%d\n", node->corrected) &&
        put(node, err, PORT "/counters/symbol_error", "%d\n", node->symbol_errors) &&
        put(node, err, ETHERNET "/operstate", node->unplugged ? "down\n" : "up\n");
    node->step++;
    return ok;
}

bool fake_node_make(struct fake_node *node, const char *root, struct error *err)
{
    static const char *const constant[][2] = {
        {"proc/meminfo", "MemTotal: 8000000 kB\nMemFree: 6000000 kB\nMemAvailable: 7000000 kB"},
        {"proc/loadavg", "0.50 0.40 0.30 1/100 999"},
        {"proc/" FAKE_PID "/stat",
         FAKE_PID " (leftover) S 1 " FAKE_PID " " FAKE_PID
                  " 0 -1 4194560 9 0 0 0 0 0 0 0 20 0 1 0 77 9000000 300 0"},
        {"proc/" FAKE_PID "/status", "Name:\tleftover\nUid:\t1000\t1000\t1000\t1000"},
        {"proc/" FAKE_PID "/cgroup", "0::/system.slice/leftover.service"},
        {"dev/kmsg", "6,1,1000,-;a fake node, for picket drill"},
        {EDAC "/ue_count", "0"},
        {PORT "/state", "4: ACTIVE"},
        {PORT "/rate", "200 Gb/sec (4X HDR)"},
        {ETHERNET "/flags", "0x1003"},
        {FAKE_HELPER, "#!/bin/sh\nwhile read -r _; do cat \"${0%/*}/gpus\" || exit; done"},
    };
    *node = (struct fake_node){0};
    snprintf(node->root.text, sizeof node->root.text, "%s", root);
    for (size_t i = 0; i < FAKE_GPUS - 1; i++)
        node->gpus[i] = (struct fake_gpu){.load_percent = 90, .used_mib = FAKE_GPU_MIB / 2};
    for (size_t i = 0; i < sizeof constant / sizeof *constant; i++)
        if (!put(node, err, constant[i][0], "%s\n", constant[i][1]))
            return false;
    if (access(path_join(root, FAKE_HELPER).text, X_OK) != 0)
        return FAIL(err, "give a --scratch folder that is not mounted noexec",
                    "no program can run from %.300s", root);
    return fake_node_step(node, err);
}
