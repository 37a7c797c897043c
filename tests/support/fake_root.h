/* A fake node's files, with the sources `jobs` and `overhead` on a clock that the test owns. A tick
 * is a second. */
#ifndef TESTS_SUPPORT_FAKE_ROOT_H
#define TESTS_SUPPORT_FAKE_ROOT_H

#include "agent/sources/core/probe.h"
#include "tests/support/test_node.h"

struct fake_root {
    char path[32];
    struct test_node *node;
    struct probe_settings settings;
    struct probe jobs, overhead;
    float sample[CATALOGUE_COUNT];
};

struct fake_process {
    uint32_t pid;
    const char *name, *cgroups; /* null for the root cgroup */
    uint32_t parent, user, terminal;
    bool of_kernel;
    double cpu, reaped, memory, read, written; /* seconds and bytes */
};

/* A process has one at a time, as it has one of each source. */
void fake_root_open(struct fake_root *root);
void fake_root_close(struct fake_root *root);

void fake_root_put(const struct fake_root *root, const char *file, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void fake_root_process(const struct fake_root *root, const struct fake_process *process);
void fake_root_end_process(const struct fake_root *root, uint32_t pid);

void fake_root_read(struct fake_root *root, int64_t ticks_later);

/* Asks, and reads at each tick as the sampler would, after calling `each_tick` if that is not null.
 * Fails the test if there is no answer within 12 ticks. */
struct culprit fake_root_trace(struct fake_root *root, enum metric metric, float excess,
                               void (*each_tick)(void));

#endif
