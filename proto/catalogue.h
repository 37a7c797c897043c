/* The metrics that every agent has: the same set on a node with 2 CPUs or 256. An agent's table of
 * metrics starts with these: see metric_table.h. */
#ifndef PROTO_CATALOGUE_H
#define PROTO_CATALOGUE_H

#include "model_rt/format/model.h"
#include "proto/units.h"

#define KIB 1024.0F
#define MIB (1024 * KIB)

/* clang-format off */
#define CATALOGUE(X) \
    X(cpu_user_ratio,                       UNIT_RATIO,            MRT_LEVEL,  0.05F) \
    X(cpu_system_ratio,                     UNIT_RATIO,            MRT_LEVEL,  0.05F) \
    X(cpu_iowait_ratio,                     UNIT_RATIO,            MRT_LEVEL,  0.05F) \
    X(cpu_interrupt_ratio,                  UNIT_RATIO,            MRT_LEVEL,  0.05F) \
    X(cpu_steal_ratio,                      UNIT_RATIO,            MRT_LEVEL,  0.05F) \
    X(cpu_busiest_ratio,                    UNIT_RATIO,            MRT_LEVEL,  0.2F) \
    X(cpu_spread_ratio,                     UNIT_RATIO,            MRT_LEVEL,  0.2F) \
    X(interrupts_per_second,                UNIT_PER_SECOND,       MRT_LEVEL,  1000) \
    X(context_switches_per_second,          UNIT_PER_SECOND,       MRT_LEVEL,  1000) \
    X(forks_per_second,                     UNIT_PER_SECOND,       MRT_LEVEL,  20) \
    X(processes_running,                    UNIT_NONE,             MRT_LEVEL,  1) \
    X(processes_blocked,                    UNIT_NONE,             MRT_LEVEL,  1) \
    X(memory_available_bytes,               UNIT_BYTES,            MRT_LEVEL,  64 * MIB) \
    X(memory_anon_bytes,                    UNIT_BYTES,            MRT_LEVEL,  32 * MIB) \
    X(memory_committed_bytes,               UNIT_BYTES,            MRT_LEVEL,  64 * MIB) \
    X(memory_shared_bytes,                  UNIT_BYTES,            MRT_LEVEL,  32 * MIB) \
    X(memory_page_tables_bytes,             UNIT_BYTES,            MRT_LEVEL,  2 * MIB) \
    X(memory_dirty_bytes,                   UNIT_BYTES,            MRT_LEVEL,  32 * MIB) \
    X(memory_writeback_bytes,               UNIT_BYTES,            MRT_LEVEL,  8 * MIB) \
    X(memory_free_bytes,                    UNIT_BYTES,            MRT_CHANGE, 4 * MIB) \
    X(memory_cached_bytes,                  UNIT_BYTES,            MRT_CHANGE, 4 * MIB) \
    X(memory_slab_reclaimable_bytes,        UNIT_BYTES,            MRT_CHANGE, 1 * MIB) \
    X(memory_slab_unreclaimable_bytes,      UNIT_BYTES,            MRT_CHANGE, 1 * MIB) \
    X(memory_swap_used_bytes,               UNIT_BYTES,            MRT_CHANGE, 1 * MIB) \
    X(vm_page_faults_per_second,            UNIT_PER_SECOND,       MRT_LEVEL,  2000) \
    X(vm_major_faults_per_second,           UNIT_PER_SECOND,       MRT_LEVEL,  20) \
    X(vm_huge_page_faults_per_second,       UNIT_PER_SECOND,       MRT_LEVEL,  10) \
    X(vm_pages_freed_per_second,            UNIT_PER_SECOND,       MRT_LEVEL,  4000) \
    X(vm_pages_swapped_in_per_second,       UNIT_PER_SECOND,       MRT_LEVEL,  50) \
    X(vm_pages_swapped_out_per_second,      UNIT_PER_SECOND,       MRT_LEVEL,  50) \
    X(vm_pages_scanned_kswapd_per_second,   UNIT_PER_SECOND,       MRT_LEVEL,  2000) \
    X(vm_pages_scanned_direct_per_second,   UNIT_PER_SECOND,       MRT_LEVEL,  200) \
    X(vm_compaction_stalls_per_second,      UNIT_PER_SECOND,       MRT_LEVEL,  5) \
    X(vm_numa_misses_per_second,            UNIT_PER_SECOND,       MRT_LEVEL,  1000) \
    X(vm_oom_kills_per_second,              UNIT_PER_SECOND,       MRT_LEVEL,  0.01F) \
    X(pressure_cpu_some_ratio,              UNIT_RATIO,            MRT_LEVEL,  0.05F) \
    X(pressure_memory_some_ratio,           UNIT_RATIO,            MRT_LEVEL,  0.01F) \
    X(pressure_memory_full_ratio,           UNIT_RATIO,            MRT_LEVEL,  0.01F) \
    X(pressure_io_some_ratio,               UNIT_RATIO,            MRT_LEVEL,  0.02F) \
    X(pressure_io_full_ratio,               UNIT_RATIO,            MRT_LEVEL,  0.02F) \
    X(load1,                                UNIT_NONE,             MRT_CHANGE, 0.1F) \
    X(threads,                              UNIT_NONE,             MRT_LEVEL,  16) \
    X(disk_reads_per_second,                UNIT_PER_SECOND,       MRT_LEVEL,  50) \
    X(disk_read_bytes_per_second,           UNIT_BYTES_PER_SECOND, MRT_LEVEL,  2 * MIB) \
    X(disk_writes_per_second,               UNIT_PER_SECOND,       MRT_LEVEL,  50) \
    X(disk_written_bytes_per_second,        UNIT_BYTES_PER_SECOND, MRT_LEVEL,  2 * MIB) \
    X(disk_busiest_ratio,                   UNIT_RATIO,            MRT_LEVEL,  0.05F) \
    X(disk_queued_requests,                 UNIT_NONE,             MRT_LEVEL,  0.5F) \
    X(network_receive_bytes_per_second,     UNIT_BYTES_PER_SECOND, MRT_LEVEL,  1 * MIB) \
    X(network_transmit_bytes_per_second,    UNIT_BYTES_PER_SECOND, MRT_LEVEL,  1 * MIB) \
    X(network_packets_per_second,           UNIT_PER_SECOND,       MRT_LEVEL,  1000) \
    X(network_errors_per_second,            UNIT_PER_SECOND,       MRT_LEVEL,  1) \
    X(network_drops_per_second,             UNIT_PER_SECOND,       MRT_LEVEL,  10) \
    X(network_loopback_bytes_per_second,    UNIT_BYTES_PER_SECOND, MRT_LEVEL,  1 * MIB) \
    X(tcp_established,                      UNIT_NONE,             MRT_LEVEL,  8) \
    X(tcp_opens_per_second,                 UNIT_PER_SECOND,       MRT_LEVEL,  20) \
    X(tcp_failed_opens_per_second,          UNIT_PER_SECOND,       MRT_LEVEL,  5) \
    X(tcp_segments_sent_per_second,         UNIT_PER_SECOND,       MRT_LEVEL,  1000) \
    X(tcp_retransmits_per_second,           UNIT_PER_SECOND,       MRT_LEVEL,  5) \
    X(tcp_resets_sent_per_second,           UNIT_PER_SECOND,       MRT_LEVEL,  10) \
    X(tcp_receive_errors_per_second,        UNIT_PER_SECOND,       MRT_LEVEL,  1) \
    X(gpu_mean_utilization_ratio,           UNIT_RATIO,            MRT_LEVEL,  0.1F) \
    X(gpu_utilization_spread_ratio,         UNIT_RATIO,            MRT_LEVEL,  0.2F) \
    X(gpu_all_memory_used_bytes,            UNIT_BYTES,            MRT_LEVEL,  1024 * MIB) \
    X(gpu_mean_power_watts,                 UNIT_WATTS,            MRT_LEVEL,  25) \
    X(gpu_power_spread_watts,               UNIT_WATTS,            MRT_LEVEL,  40) \
    X(gpu_hottest_celsius,                  UNIT_CELSIUS,          MRT_LEVEL,  4) \
    X(gpu_temperature_spread_celsius,       UNIT_CELSIUS,          MRT_LEVEL,  4) \
    X(gpu_hottest_memory_celsius,           UNIT_CELSIUS,          MRT_LEVEL,  4) \
    X(gpu_slowest_clock_hertz,              UNIT_HERTZ,            MRT_LEVEL,  2e8F) \
    X(gpus_throttled,                       UNIT_NONE,             MRT_LEVEL,  0.25F) \
    X(gpu_corrected_errors_per_second,      UNIT_PER_SECOND,       MRT_LEVEL,  2) \
    X(gpu_link_errors_per_second,           UNIT_PER_SECOND,       MRT_LEVEL,  10) \
    X(memory_corrected_errors_per_second,   UNIT_PER_SECOND,       MRT_LEVEL,  0.2F) \
    X(pcie_errors_per_second,               UNIT_PER_SECOND,       MRT_LEVEL,  1) \
    X(numa_remote_pages_per_second,         UNIT_PER_SECOND,       MRT_LEVEL,  20000) \
    X(cpu_throttles_per_second,             UNIT_PER_SECOND,       MRT_LEVEL,  2) \
    X(cpu_power_watts,                      UNIT_WATTS,            MRT_LEVEL,  20) \
    X(memory_power_watts,                   UNIT_WATTS,            MRT_LEVEL,  5) \
    X(cpu_mean_frequency_hertz,             UNIT_HERTZ,            MRT_LEVEL,  3e8F) \
    X(fabric_receive_bytes_per_second,      UNIT_BYTES_PER_SECOND, MRT_LEVEL,  64 * MIB) \
    X(fabric_transmit_bytes_per_second,     UNIT_BYTES_PER_SECOND, MRT_LEVEL,  64 * MIB) \
    X(fabric_waits_per_second,              UNIT_PER_SECOND,       MRT_LEVEL,  1e6F) \
    X(fabric_errors_per_second,             UNIT_PER_SECOND,       MRT_LEVEL,  1) \
    X(lustre_read_bytes_per_second,         UNIT_BYTES_PER_SECOND, MRT_LEVEL,  32 * MIB) \
    X(lustre_written_bytes_per_second,      UNIT_BYTES_PER_SECOND, MRT_LEVEL,  32 * MIB) \
    X(lustre_operations_per_second,         UNIT_PER_SECOND,       MRT_LEVEL,  500) \
    X(nfs_requests_per_second,              UNIT_PER_SECOND,       MRT_LEVEL,  200) \
    X(nfs_retransmits_per_second,           UNIT_PER_SECOND,       MRT_LEVEL,  1) \
    X(sensor_hottest_celsius,               UNIT_CELSIUS,          MRT_LEVEL,  4) \
    X(sensor_mean_celsius,                  UNIT_CELSIUS,          MRT_LEVEL,  2) \
    X(sensor_mean_fan_rpm,                  UNIT_RPM,              MRT_LEVEL,  500) \
    X(sensor_slowest_fan_rpm,               UNIT_RPM,              MRT_LEVEL,  500) \
    X(sensor_greatest_power_watts,          UNIT_WATTS,            MRT_LEVEL,  40) \
    X(filesystem_fullest_ratio,             UNIT_RATIO,            MRT_LEVEL,  0.05F) \
    X(tcp_retransmit_ratio,                 UNIT_RATIO,            MRT_LEVEL,  0.005F) \
    X(disk_request_seconds,                 UNIT_SECONDS,          MRT_LEVEL,  0.02F) \
    X(nfs_request_seconds,                  UNIT_SECONDS,          MRT_LEVEL,  0.05F) \
    X(lustre_request_seconds,               UNIT_SECONDS,          MRT_LEVEL,  0.05F) \
    X(gpu_excess_celsius,                   UNIT_CELSIUS,          MRT_LEVEL,  4) \
    X(gpu_clock_shortfall_ratio,            UNIT_RATIO,            MRT_LEVEL,  0.1F) \
    X(overhead_cpu_cores,                   UNIT_NONE,             MRT_LEVEL,  0.05F) \
    X(overhead_memory_bytes,                UNIT_BYTES,            MRT_LEVEL,  32 * MIB) \
    X(overhead_read_bytes_per_second,       UNIT_BYTES_PER_SECOND, MRT_LEVEL,  2 * MIB) \
    X(overhead_written_bytes_per_second,    UNIT_BYTES_PER_SECOND, MRT_LEVEL,  2 * MIB) \
    X(overhead_gpu_utilization_ratio,       UNIT_RATIO,            MRT_LEVEL,  0.05F) \
    X(overhead_gpu_memory_bytes,            UNIT_BYTES,            MRT_LEVEL,  128 * MIB)

/* What a summary tells of each GPU: a mean, or a counter's last reading. Rows are only added, at
 * the end. */
#define GPU_SUMMARY(X) \
    X(UTILIZATION,        "gpu_utilization_ratio") \
    X(MEMORY_UTILIZATION, "gpu_memory_utilization_ratio") \
    X(MEMORY_USED,        "gpu_memory_used_bytes") \
    X(POWER,              "gpu_power_watts") \
    X(POWER_LIMIT,        "gpu_power_limit_watts") \
    X(TEMPERATURE,        "gpu_temperature_celsius") \
    X(MEMORY_TEMPERATURE, "gpu_memory_temperature_celsius") \
    X(CLOCK,              "gpu_clock_hertz") \
    X(CORRECTED,          "gpu_corrected_errors_total") \
    X(REMAPS_CORRECTED,   "gpu_remapped_corrected_rows") \
    X(PCIE_REPLAYS,       "gpu_pcie_replays_total") \
    X(NVLINK_ERRORS,      "gpu_nvlink_errors_total")
/* clang-format on */

#define AS_ID(field, name) SUMMED_##field,
enum { GPU_SUMMARY(AS_ID) GPU_SUMMARY_COUNT };
#undef AS_ID

#define AS_ID(name, unit, kind, floor) M_##name,
enum metric { CATALOGUE(AS_ID) CATALOGUE_COUNT };
#undef AS_ID

struct metric_info {
    const char *name;
    enum metric_unit unit;
    enum mrt_kind kind; /* what is scored of it */
    /* Its noise floor: the least scale that it is given, so that one stray packet on a silent node
     * is not a thousand deviations. */
    float floor;
};

extern const struct metric_info catalogue[CATALOGUE_COUNT];

/* The variance that a metric's floor stands for, in units of the floor. */
#define CATALOGUE_NOISE 0.1F

/* CATALOGUE_COUNT if there is no such metric. */
enum metric catalogue_find(const char *name);

#endif
