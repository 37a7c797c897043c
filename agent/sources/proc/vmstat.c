/* /proc/vmstat: paging and reclaim. Which keys there are depends on the kernel. */
#include "agent/sources/core/source.h"

#define EVENTS(name, key)                                                                          \
    {                                                                                              \
#name "_total", key, COUNTER, 1, M_##name##_per_second                                     \
    }

static const struct field fields[] = {
    EVENTS(vm_page_faults, "pgfault"),
    EVENTS(vm_major_faults, "pgmajfault"),
    EVENTS(vm_huge_page_faults, "thp_fault_alloc"),
    EVENTS(vm_pages_freed, "pgfree"),
    EVENTS(vm_pages_swapped_in, "pswpin"),
    EVENTS(vm_pages_swapped_out, "pswpout"),
    EVENTS(vm_pages_scanned_kswapd, "pgscan_kswapd"),
    EVENTS(vm_pages_scanned_direct, "pgscan_direct"),
    EVENTS(vm_compaction_stalls, "compact_stall"),
    EVENTS(vm_numa_misses, "numa_miss"),
    EVENTS(vm_oom_kills, "oom_kill"),
};

const struct source source_vmstat = {
    .name = "vmstat",
    .paths = {"proc/vmstat"},
    SOURCE_FIELDS(fields),
    .parse = readings_parse_keyed,
};
