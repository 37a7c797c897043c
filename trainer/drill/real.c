#include "trainer/drill/real.h"

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/clock.h"

enum { PAGE_BYTES = 4096, LEAK_PAUSE_US = 10000, THROTTLE_US = 10000, LOSS_PERCENT = 10 };

bool occupy_cpus(struct workload *workload, struct error *err)
{
    return workload_stress(workload, err, "--cpu %d --cpu-method int64", workload_workers());
}

bool thrash_cache(struct workload *workload, struct error *err)
{
    return workload_stress(workload, err, "--cache %d --cache-no-affinity", workload_workers());
}

/* Each worker has three arrays, each four times the cache's size as it is told that. */
bool stream_memory(struct workload *workload, struct error *err)
{
    const int64_t enough = 16 << 20, most = workload->memory_bytes / 12 / workload_workers();
    return workload_stress(workload, err, "--stream %d --stream-l3-size %lld", workload_workers(),
                           (long long)(most < enough ? most : enough));
}

bool eat_memory(struct workload *workload, struct error *err)
{
    return workload_stress(workload, err, "--vm 1 --vm-bytes %lld --vm-method write64 --vm-hang 0",
                           (long long)workload->memory_bytes);
}

/* It reaches its share as the fault's time ends. */
static void leak(const struct workload *workload)
{
    const int64_t start_ms = clock_steady_ms(), pages = workload->memory_bytes / PAGE_BYTES;
    for (int64_t leaked = 0;; usleep(LEAK_PAUSE_US)) {
        const int64_t due = pages * (clock_steady_ms() - start_ms) / workload->fault_ms;
        const int64_t more = (due < pages ? due : pages) - leaked;
        if (more > 0 && mmap(NULL, (size_t)more * PAGE_BYTES, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) == MAP_FAILED)
            return;
        leaked += more;
    }
}

bool leak_memory(struct workload *workload, struct error *err)
{
    return workload_fork(workload, leak, err);
}

static void flood(const struct workload *workload)
{
    link_flood(&workload->link);
}

bool flood_link(struct workload *workload, struct error *err)
{
    return workload_fork(workload, flood, err);
}

bool churn_files(struct workload *workload, struct error *err)
{
    return workload_stress(workload, err, "--dentry 1 --dentries 1024");
}

bool write_disk(struct workload *workload, struct error *err)
{
    return workload_stress(workload, err,
                           "--hdd 1 --hdd-bytes %lld --hdd-write-size 1m --hdd-opts wr-seq,fsync",
                           (long long)workload->disk_bytes);
}

bool hang_job(struct workload *workload, struct error *err)
{
    return kill(-workload->computer, SIGSTOP) == 0 ||
           FAIL(err, "run the drill again", "the drill's job has ended");
}

/* By signals, since they need no cgroup and leave nothing behind. */
static void throttle(const struct workload *workload)
{
    while (kill(-workload->computer, SIGSTOP) == 0) {
        usleep(3 * THROTTLE_US);
        kill(-workload->computer, SIGCONT);
        usleep(THROTTLE_US);
    }
}

bool throttle_job(struct workload *workload, struct error *err)
{
    return workload_fork(workload, throttle, err);
}

bool lose_packets(struct workload *workload, struct error *err)
{
    return link_drop(&workload->link, LOSS_PERCENT, err);
}

bool cut_link(struct workload *workload, struct error *err)
{
    return link_drop(&workload->link, 100, err);
}
