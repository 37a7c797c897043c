#include "trainer/drill/faults.h"

#include "trainer/drill/real.h"
#include "trainer/drill/staged.h"

#define CPU_UP "+overhead_cpu_cores"
#define CPU_DOWN "-cpu_user_ratio -cpu_busiest_ratio"
#define MEMORY_UP "+overhead_memory_bytes"
#define TRAFFIC_DOWN                                                                               \
    "-network_transmit_bytes_per_second -network_packets_per_second -tcp_segments_sent_per_second"

/* clang-format off */
const struct drill drills[] = {
    {"cpu-occupy", "busy loops on half of the CPUs",
     USES_STRESS, "anomaly", CPU_UP, occupy_cpus},
    {"cache-thrash", "processes that thrash the last cache",
     USES_STRESS, "anomaly", CPU_UP, thrash_cache},
    {"memory-bandwidth", "processes that stream through memory",
     USES_STRESS | USES_MEMORY, "anomaly", CPU_UP, stream_memory},
    {"memory-eater", "a process that takes memory at once, and holds it",
     USES_STRESS | USES_MEMORY, "anomaly", MEMORY_UP, eat_memory},
    {"memory-leak", "a process that leaks memory steadily",
     USES_MEMORY, "anomaly", MEMORY_UP, leak_memory},
    {"network-occupy", "a flood beside a job's traffic",
     USES_LINK, "anomaly", CPU_UP, flood_link},
    {"io-metadata", "a process that makes and removes files",
     USES_STRESS, "anomaly", CPU_UP, churn_files},
    {"io-bandwidth", "a process that writes and syncs one file",
     USES_STRESS | USES_DISK, "anomaly", "+overhead_written_bytes_per_second", write_disk},
    {"hung-job", "a job that stops computing",
     USES_STRESS | USES_JOB | ONLY_DEMAND, "anomaly", CPU_DOWN, hang_job},
    {"throttled-job", "a job that may run a quarter of the time",
     USES_STRESS | USES_JOB | ONLY_DEMAND, "anomaly", CPU_DOWN, throttle_job},
    {"packet-loss", "a tenth of a job's packets are dropped",
     USES_LINK, "anomaly", "+tcp_retransmit_ratio", lose_packets},
    {"partition", "all of a job's packets are dropped",
     USES_LINK | ONLY_DEMAND, "anomaly", TRAFFIC_DOWN " +tcp_retransmits_per_second +tcp_retransmit_ratio", cut_link},

    {"gpu-off-bus", "Xid 79, and a driver that has lost the GPU",
     0, "xid", FAKE_GPU(0), .stage = drop_gpu},
    {"gpu-out-of-memory", "a GPU's memory fills, and its work stops",
     ONLY_DEMAND, "anomaly", "+gpu_all_memory_used_bytes", .stage = fill_gpu},
    {"gpu-contention", "another job loads an idle GPU",
     ONLY_DEMAND, "anomaly", "+gpu_mean_utilization_ratio +gpu_mean_power_watts", .stage = share_gpu},
    {"gpu-leftover", "a process outside every job holds a GPU's memory",
     0, "anomaly", "+overhead_gpu_memory_bytes", .stage = hold_gpu},
    {"gpu-ecc-storm", "a GPU's corrected errors climb",
     0, "gpu_memory_corrected", FAKE_GPU(3), .stage = storm_gpu},
    {"memory-ecc-storm", "a memory controller's corrected errors climb",
     0, "memory_corrected", FAKE_CONTROLLER, .stage = storm_memory},
    {"stuck-sensor", "a GPU's temperature and power stick, and its memory counters vanish",
     0, "gpu_frozen", FAKE_GPU(2), .stage = stick_sensors},
    {"infiniband-errors", "a port's symbol errors climb",
     0, "link_errors", FAKE_ADAPTER ":1", .stage = garble_port},
    {"ethernet-down", "an interface loses its carrier",
     0, "link_down", FAKE_INTERFACE, .stage = unplug_ethernet},
    {"dead-node", "the node stops, and says nothing",
     USES_TRAINER, "silent", FAKE_NAME, .stage = kill_node},
};
/* clang-format on */
