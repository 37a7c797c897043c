/* The metrics in an agent's frame: the same fixed set on a node with 2 CPUs or 256.
 *
 * A row has the metric's name, what is scored of it, and its noise floor: the least scale that it
 * is given, so that one stray packet on a silent node is not a thousand deviations. */
#ifndef PROTO_CATALOGUE_H
#define PROTO_CATALOGUE_H

#include "model_rt/format/model.h"

#define KIB 1024.0F
#define MIB (1024 * KIB)

/* clang-format off */
#define CATALOGUE(X) \
    X(cpu_user_ratio,                       MRT_LEVEL,  0.05F) \
    X(cpu_system_ratio,                     MRT_LEVEL,  0.05F) \
    X(cpu_iowait_ratio,                     MRT_LEVEL,  0.05F) \
    X(cpu_interrupt_ratio,                  MRT_LEVEL,  0.05F) \
    X(cpu_steal_ratio,                      MRT_LEVEL,  0.05F) \
    X(cpu_busiest_ratio,                    MRT_LEVEL,  0.2F) \
    X(cpu_spread_ratio,                     MRT_LEVEL,  0.2F) \
    X(interrupts_per_second,                MRT_LEVEL,  1000) \
    X(context_switches_per_second,          MRT_LEVEL,  1000) \
    X(forks_per_second,                     MRT_LEVEL,  20) \
    X(processes_running,                    MRT_LEVEL,  1) \
    X(processes_blocked,                    MRT_LEVEL,  1) \
    X(memory_available_bytes,               MRT_LEVEL,  64 * MIB) \
    X(memory_anon_bytes,                    MRT_LEVEL,  32 * MIB) \
    X(memory_committed_bytes,               MRT_LEVEL,  64 * MIB) \
    X(memory_shared_bytes,                  MRT_LEVEL,  32 * MIB) \
    X(memory_page_tables_bytes,             MRT_LEVEL,  2 * MIB) \
    X(memory_dirty_bytes,                   MRT_LEVEL,  32 * MIB) \
    X(memory_writeback_bytes,               MRT_LEVEL,  8 * MIB) \
    X(memory_free_bytes,                    MRT_CHANGE, 4 * MIB) \
    X(memory_cached_bytes,                  MRT_CHANGE, 4 * MIB) \
    X(memory_slab_reclaimable_bytes,        MRT_CHANGE, 1 * MIB) \
    X(memory_slab_unreclaimable_bytes,      MRT_CHANGE, 1 * MIB) \
    X(memory_swap_used_bytes,               MRT_CHANGE, 1 * MIB) \
    X(vm_page_faults_per_second,            MRT_LEVEL,  2000) \
    X(vm_major_faults_per_second,           MRT_LEVEL,  20) \
    X(vm_huge_page_faults_per_second,       MRT_LEVEL,  10) \
    X(vm_pages_freed_per_second,            MRT_LEVEL,  4000) \
    X(vm_pages_swapped_in_per_second,       MRT_LEVEL,  50) \
    X(vm_pages_swapped_out_per_second,      MRT_LEVEL,  50) \
    X(vm_pages_scanned_kswapd_per_second,   MRT_LEVEL,  2000) \
    X(vm_pages_scanned_direct_per_second,   MRT_LEVEL,  200) \
    X(vm_compaction_stalls_per_second,      MRT_LEVEL,  5) \
    X(vm_numa_misses_per_second,            MRT_LEVEL,  1000) \
    X(vm_oom_kills_per_second,              MRT_LEVEL,  0.01F) \
    X(pressure_cpu_some_ratio,              MRT_LEVEL,  0.05F) \
    X(pressure_memory_some_ratio,           MRT_LEVEL,  0.01F) \
    X(pressure_memory_full_ratio,           MRT_LEVEL,  0.01F) \
    X(pressure_io_some_ratio,               MRT_LEVEL,  0.02F) \
    X(pressure_io_full_ratio,               MRT_LEVEL,  0.02F) \
    X(load1,                                MRT_CHANGE, 0.1F) \
    X(threads,                              MRT_LEVEL,  16) \
    X(disk_reads_per_second,                MRT_LEVEL,  50) \
    X(disk_read_bytes_per_second,           MRT_LEVEL,  2 * MIB) \
    X(disk_writes_per_second,               MRT_LEVEL,  50) \
    X(disk_written_bytes_per_second,        MRT_LEVEL,  2 * MIB) \
    X(disk_busiest_ratio,                   MRT_LEVEL,  0.05F) \
    X(disk_queued_requests,                 MRT_LEVEL,  0.5F) \
    X(network_receive_bytes_per_second,     MRT_LEVEL,  1 * MIB) \
    X(network_transmit_bytes_per_second,    MRT_LEVEL,  1 * MIB) \
    X(network_packets_per_second,           MRT_LEVEL,  1000) \
    X(network_errors_per_second,            MRT_LEVEL,  1) \
    X(network_drops_per_second,             MRT_LEVEL,  10) \
    X(network_loopback_bytes_per_second,    MRT_LEVEL,  1 * MIB) \
    X(tcp_established,                      MRT_LEVEL,  8) \
    X(tcp_opens_per_second,                 MRT_LEVEL,  20) \
    X(tcp_failed_opens_per_second,          MRT_LEVEL,  5) \
    X(tcp_segments_sent_per_second,         MRT_LEVEL,  1000) \
    X(tcp_retransmits_per_second,           MRT_LEVEL,  5) \
    X(tcp_resets_sent_per_second,           MRT_LEVEL,  10) \
    X(tcp_receive_errors_per_second,        MRT_LEVEL,  1) \
    X(gpu_mean_utilization_ratio,           MRT_LEVEL,  0.1F) \
    X(gpu_utilization_spread_ratio,         MRT_LEVEL,  0.2F) \
    X(gpu_all_memory_used_bytes,            MRT_LEVEL,  1024 * MIB) \
    X(gpu_mean_power_watts,                 MRT_LEVEL,  25) \
    X(gpu_power_spread_watts,               MRT_LEVEL,  40) \
    X(gpu_hottest_celsius,                  MRT_LEVEL,  4) \
    X(gpu_temperature_spread_celsius,       MRT_LEVEL,  4) \
    X(gpu_hottest_memory_celsius,           MRT_LEVEL,  4) \
    X(gpu_slowest_clock_hertz,              MRT_LEVEL,  2e8F) \
    X(gpus_throttled,                       MRT_LEVEL,  0.25F) \
    X(gpu_corrected_errors_per_second,      MRT_LEVEL,  2) \
    X(gpu_link_errors_per_second,           MRT_LEVEL,  10) \
    X(memory_corrected_errors_per_second,   MRT_LEVEL,  0.2F) \
    X(pcie_errors_per_second,               MRT_LEVEL,  1) \
    X(numa_remote_pages_per_second,         MRT_LEVEL,  20000) \
    X(cpu_throttles_per_second,             MRT_LEVEL,  2) \
    X(cpu_power_watts,                      MRT_LEVEL,  20) \
    X(memory_power_watts,                   MRT_LEVEL,  5) \
    X(cpu_mean_frequency_hertz,             MRT_LEVEL,  3e8F) \
    X(fabric_receive_bytes_per_second,      MRT_LEVEL,  64 * MIB) \
    X(fabric_transmit_bytes_per_second,     MRT_LEVEL,  64 * MIB) \
    X(fabric_waits_per_second,              MRT_LEVEL,  1e6F) \
    X(fabric_errors_per_second,             MRT_LEVEL,  1) \
    X(lustre_read_bytes_per_second,         MRT_LEVEL,  32 * MIB) \
    X(lustre_written_bytes_per_second,      MRT_LEVEL,  32 * MIB) \
    X(lustre_operations_per_second,         MRT_LEVEL,  500) \
    X(nfs_requests_per_second,              MRT_LEVEL,  200) \
    X(nfs_retransmits_per_second,           MRT_LEVEL,  1) \
    X(sensor_hottest_celsius,               MRT_LEVEL,  4) \
    X(sensor_mean_celsius,                  MRT_LEVEL,  2) \
    X(sensor_mean_fan_rpm,                  MRT_LEVEL,  500) \
    X(sensor_slowest_fan_rpm,               MRT_LEVEL,  500) \
    X(sensor_greatest_power_watts,          MRT_LEVEL,  40) \
    X(filesystem_fullest_ratio,             MRT_LEVEL,  0.05F)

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

#define AS_ID(name, kind, floor) M_##name,
enum metric { CATALOGUE(AS_ID) METRIC_COUNT };
#undef AS_ID

/* Each name and a NUL, in order. */
extern const char catalogue_names[];
extern const size_t catalogue_names_bytes;
extern const uint8_t catalogue_kinds[METRIC_COUNT];
extern const float catalogue_floors[METRIC_COUNT];

/* The variance that a metric's floor stands for, in units of the floor. */
#define CATALOGUE_NOISE 0.1F

/* The built-in detector: every metric in a channel of its own, with no network and no pattern. */
void catalogue_model(struct mrt_model *model, int64_t interval_ms);

/* METRIC_COUNT if there is no such metric. */
enum metric catalogue_find(const char *name);

#endif
