#include "trainer/telemetry/roles.h"

#include <string.h>

#include "proto/catalogue.h"

static const enum role catalogue_roles[CATALOGUE_COUNT] = {
    [M_cpu_user_ratio] = ROLE_CPU_LOAD,
    [M_cpu_system_ratio] = ROLE_PACE,
    [M_cpu_iowait_ratio] = ROLE_PACE,
    [M_cpu_interrupt_ratio] = ROLE_PACE,
    [M_cpu_steal_ratio] = ROLE_PACE,
    [M_cpu_throttles_per_second] = ROLE_PACE,
    [M_cpu_power_watts] = ROLE_PACE,
    [M_cpu_mean_frequency_hertz] = ROLE_PACE,
    [M_pressure_cpu_some_ratio] = ROLE_PACE,
    [M_pressure_memory_some_ratio] = ROLE_PACE,
    [M_pressure_io_some_ratio] = ROLE_PACE,
    [M_disk_busiest_ratio] = ROLE_PACE,
    [M_network_receive_bytes_per_second] = ROLE_NETWORK,
    [M_network_transmit_bytes_per_second] = ROLE_NETWORK,
    [M_tcp_retransmits_per_second] = ROLE_PACE,
    [M_gpu_mean_utilization_ratio] = ROLE_GPU_LOAD,
    [M_gpu_mean_power_watts] = ROLE_GPU_POWER,
    [M_gpu_slowest_clock_hertz] = ROLE_PACE,
    [M_gpus_throttled] = ROLE_PACE,
    [M_fabric_receive_bytes_per_second] = ROLE_FABRIC,
    [M_fabric_transmit_bytes_per_second] = ROLE_FABRIC,
    [M_fabric_waits_per_second] = ROLE_PACE,
    [M_lustre_read_bytes_per_second] = ROLE_PACE,
    [M_lustre_written_bytes_per_second] = ROLE_PACE,
    [M_nfs_requests_per_second] = ROLE_PACE,
    [M_nfs_retransmits_per_second] = ROLE_PACE,
};

/* The first row fits whose two lists each have a word that is in the name. */
static const struct {
    const char *these, *those;
    bool gpus_only;
    struct meaning meaning;
} hints[] = {
    {"power", "limit cap", true, {ROLE_POWER_LIMIT}},
    {"memory_used fb_ ecc remap xid replay error energy status", "", true, {ROLE_NONE}},
    {"fabric infiniband ib_ rdma nvlink nccl xmit", "err wait drop discard", false, {ROLE_PACE}},
    {"fabric infiniband ib_ rdma nvlink nccl xmit", "", false, {ROLE_FABRIC}},
    {"gpu_utilization_ratio", "", true, {ROLE_GPU_LOAD, 0.1F}},
    {"gpu_memory_utilization_ratio", "", true, {ROLE_PACE, 0.1F}},
    {"mem enc dec", "util", true, {ROLE_PACE}},
    {"util", "", true, {ROLE_GPU_LOAD}},
    {"power", "", true, {ROLE_GPU_POWER}},
    {"temp", "", true, {ROLE_PACE, 8}},
    {"net", "byte bps", false, {ROLE_NETWORK}},
};

static bool has_one_of(const char *name, const char *words)
{
    bool found = !*words;
    while (*words && !found) {
        const size_t length = strcspn(words, " ");
        for (const char *at = name; *at; at++)
            found |= strncasecmp(at, words, length) == 0;
        words += length + (words[length] == ' ');
    }
    return found;
}

struct meaning meaning_of(const char *metric, bool of_a_gpu)
{
    const enum metric known = catalogue_find(metric);
    if (known != CATALOGUE_COUNT)
        return (struct meaning){catalogue_roles[known], catalogue[known].floor};
    of_a_gpu |= has_one_of(metric, "gpu dcgm");
    for (size_t i = 0; i < sizeof hints / sizeof *hints; i++)
        if ((of_a_gpu || !hints[i].gpus_only) && has_one_of(metric, hints[i].these) &&
            has_one_of(metric, hints[i].those))
            return hints[i].meaning;
    return (struct meaning){ROLE_PACE};
}

bool counts_errors(const char *metric)
{
    return has_one_of(metric, "err ecc xid remap replay correct retire throttl");
}
