/* /proc/meminfo, whose "kB" are 1,024 bytes. */
#include "agent/sources/core/source.h"

enum { SWAP_TOTAL, SWAP_FREE };

#define SIZE(name, key)                                                                            \
    {                                                                                              \
#name, key, GAUGE, 1024, M_##name                                                          \
    }

static const struct field fields[] = {
    [SWAP_TOTAL] = {"memory_swap_total_bytes", "SwapTotal", GAUGE, 1024, NO_METRIC},
    [SWAP_FREE] = {"memory_swap_free_bytes", "SwapFree", GAUGE, 1024, NO_METRIC},
    {"memory_total_bytes", "MemTotal", GAUGE, 1024, NO_METRIC},
    SIZE(memory_free_bytes, "MemFree"),
    SIZE(memory_available_bytes, "MemAvailable"),
    SIZE(memory_cached_bytes, "Cached"),
    SIZE(memory_dirty_bytes, "Dirty"),
    SIZE(memory_writeback_bytes, "Writeback"),
    SIZE(memory_anon_bytes, "AnonPages"),
    SIZE(memory_shared_bytes, "Shmem"),
    SIZE(memory_slab_reclaimable_bytes, "SReclaimable"),
    SIZE(memory_slab_unreclaimable_bytes, "SUnreclaim"),
    SIZE(memory_page_tables_bytes, "PageTables"),
    SIZE(memory_committed_bytes, "Committed_AS"),
};

static void finish(const struct readings *readings, double seconds, float *sample)
{
    (void)seconds;
    const struct device *node = readings->count ? readings->devices[0] : NULL;
    if (node && device_has(node, SWAP_TOTAL) && device_has(node, SWAP_FREE) &&
        node->now[SWAP_TOTAL] >= node->now[SWAP_FREE])
        sample[M_memory_swap_used_bytes] =
            (float)(node->now[SWAP_TOTAL] - node->now[SWAP_FREE]) * KIB;
}

const struct source source_memory = {
    .name = "memory",
    .paths = {"proc/meminfo"},
    SOURCE_FIELDS(fields),
    .parse = readings_parse_keyed,
    .finish = finish,
};
