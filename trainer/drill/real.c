#include "trainer/drill/real.h"

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/clock.h"

enum { PAGE_BYTES = 4096, LEAK_PAUSE_US = 10000, THROTTLE_US = 10000, LOSS_PERCENT = 10 };

bool occupy_cpus(struct scene *scene, struct fault *why)
{
    return scene_stress(scene, why, "--cpu %d --cpu-method int64", scene_workers());
}

bool thrash_cache(struct scene *scene, struct fault *why)
{
    return scene_stress(scene, why, "--cache %d --cache-no-affinity", scene_workers());
}

/* Each worker has three arrays, each four times the cache's size as it is told that. */
bool stream_memory(struct scene *scene, struct fault *why)
{
    const int64_t enough = 16 << 20, most = scene->memory_bytes / 12 / scene_workers();
    return scene_stress(scene, why, "--stream %d --stream-l3-size %lld", scene_workers(),
                        (long long)(most < enough ? most : enough));
}

bool eat_memory(struct scene *scene, struct fault *why)
{
    return scene_stress(scene, why, "--vm 1 --vm-bytes %lld --vm-method write64 --vm-hang 0",
                        (long long)scene->memory_bytes);
}

/* It reaches its share as the fault's time ends. */
static void leak(const struct scene *scene)
{
    const int64_t start_ms = clock_steady_ms(), pages = scene->memory_bytes / PAGE_BYTES;
    for (int64_t leaked = 0;; usleep(LEAK_PAUSE_US)) {
        const int64_t due = pages * (clock_steady_ms() - start_ms) / scene->fault_ms;
        const int64_t more = (due < pages ? due : pages) - leaked;
        if (more > 0 && mmap(NULL, (size_t)more * PAGE_BYTES, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) == MAP_FAILED)
            return;
        leaked += more;
    }
}

bool leak_memory(struct scene *scene, struct fault *why)
{
    return scene_fork(scene, leak, why);
}

static void flood(const struct scene *scene)
{
    link_flood(&scene->link);
}

bool flood_link(struct scene *scene, struct fault *why)
{
    return scene_fork(scene, flood, why);
}

bool churn_files(struct scene *scene, struct fault *why)
{
    return scene_stress(scene, why, "--dentry 1 --dentries 1024");
}

bool write_disk(struct scene *scene, struct fault *why)
{
    return scene_stress(scene, why,
                        "--hdd 1 --hdd-bytes %lld --hdd-write-size 1m --hdd-opts wr-seq,fsync",
                        (long long)scene->disk_bytes);
}

bool hang_job(struct scene *scene, struct fault *why)
{
    return kill(-scene->computer, SIGSTOP) == 0 ||
           FAIL(why, "run the drill again", "the drill's job has ended");
}

/* By signals, since they need no cgroup and leave nothing behind. */
static void throttle(const struct scene *scene)
{
    while (kill(-scene->computer, SIGSTOP) == 0) {
        usleep(3 * THROTTLE_US);
        kill(-scene->computer, SIGCONT);
        usleep(THROTTLE_US);
    }
}

bool throttle_job(struct scene *scene, struct fault *why)
{
    return scene_fork(scene, throttle, why);
}

bool lose_packets(struct scene *scene, struct fault *why)
{
    return link_drop(&scene->link, LOSS_PERCENT, why);
}

bool cut_link(struct scene *scene, struct fault *why)
{
    return link_drop(&scene->link, 100, why);
}
