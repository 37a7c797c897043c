/* Each NUMA node's memory, and how often its pages went to a process that ran elsewhere. */
#include "agent/sources/core/probe.h"

static const struct field fields[] = {
    {"numa_misses_total", "numa_miss", COUNTER, 1, NO_METRIC},
    {"numa_remote_pages_total", "other_node", COUNTER, 1, M_numa_remote_pages_per_second},
    {"numa_memory_size_bytes", "MemTotal", GAUGE, 1024, NO_METRIC},
    {"numa_memory_free_bytes", "MemFree", GAUGE, 1024, NO_METRIC},
};

static void read_pair(struct probe *probe, struct device *node, const char *file, size_t first)
{
    const char *text = probe_text(probe, file);
    uint64_t number;
    if (!text)
        probe_trouble(probe, file);
    for (size_t field = first; text && field < first + 2; field++)
        if (scan_keyed(text, fields[field].key, &number))
            device_set(node, field, number);
}

static void read_nodes(struct probe *probe)
{
    struct listing listing;
    probe_list(probe, &listing, "sys/devices/system/node");
    for (const char *name; (name = listing_next(&listing));) {
        struct device *node = name_is_numbered(name, "node") ? probe_device(probe, name + 4) : NULL;
        if (!node)
            continue;
        probe_enter(probe, "sys/devices/system/node/%s", name);
        read_pair(probe, node, "numastat", 0);
        read_pair(probe, node, "meminfo", 2);
    }
}

const struct source source_numa = {
    .name = "numa",
    .label = "numa_node",
    SOURCE_FIELDS(fields),
    .probe = read_nodes,
    .absent = "no NUMA statistics",
};
