#include "agent/sources/overhead/census.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/sources/jobs/pods.h"
#include "common/hash.h"

/* A process ID may be used again, so each is looked at afresh in one census of this many. */
enum { REFRESH_ROUNDS = 16, MOST_ANCESTORS = 32, STALE_MS = 120000 };

_Static_assert(offsetof(struct outsider, pid) == 0, "both lists are searched alike");

static int compare_pids(const void *a, const void *b)
{
    const uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    return (first > second) - (first < second);
}

static struct outsider *find(const struct census *census, uint32_t pid)
{
    return census->outsider_count ? bsearch(&pid, census->outsiders, census->outsider_count,
                                            sizeof *census->outsiders, compare_pids)
                                  : NULL;
}

static bool is_other(const struct census *census, uint32_t pid)
{
    return census->other_count &&
           bsearch(&pid, census->others, census->other_count, sizeof pid, compare_pids);
}

static struct outsider *find_same(const struct census *census, const struct outsider *process)
{
    struct outsider *found = find(census, process->pid);
    return found && found->start == process->start ? found : NULL;
}

/* Makes room for one more, in steps that double. */
static bool grow(void **list, size_t count, size_t size)
{
    void *grown = count & (count - 1) ? *list : realloc(*list, (count ? 2 * count : 1) * size);
    *list = grown ? grown : *list;
    return grown != NULL;
}

struct walk {
    struct probe *probe;
    const struct census *before;
    struct census now;
    uint32_t *job_parents;
    size_t job_parent_count;
    bool trusts_before, out_of_memory;
};

static void add_pid(struct walk *walk, uint32_t **list, size_t *count, uint32_t pid)
{
    if (grow((void **)list, *count, sizeof pid))
        (*list)[(*count)++] = pid;
    else
        walk->out_of_memory = true;
}

static void read_totals(struct probe *probe, struct outsider *process)
{
    uint64_t pages[3], read, written; /* size, resident, and resident that is not anonymous */
    const char *text = process_text(probe, process->pid, "statm");
    const bool has_memory = text && scan_numbers(&text, pages, 3) && pages[1] >= pages[2];
    process->totals[USE_MEMORY] = has_memory ? (double)(pages[1] - pages[2]) * getpagesize() : 0;
    text = process_text(probe, process->pid, "io");
    const bool has_io =
        text && scan_keyed(text, "read_bytes", &read) && scan_keyed(text, "write_bytes", &written);
    process->totals[USE_READ] = has_io ? (double)read : NAN;
    process->totals[USE_WRITTEN] = has_io ? (double)written : NAN;
    process->totals[USE_CPU] = (double)(process->own + process->reaped) * JIFFY;
}

enum standing { GONE, OTHER, OUTSIDER };

static enum standing examine(struct walk *walk, struct outsider *process)
{
    struct probe *probe = walk->probe;
    struct process_stat stat;
    struct process_cgroup cgroup;
    const uint32_t pid = process->pid;
    const bool trusted = walk->trusts_before && (pid + walk->now.rounds) % REFRESH_ROUNDS;
    if (trusted && is_other(walk->before, pid))
        return OTHER;
    if (!process_parse_stat(process_text(probe, pid, "stat"), &stat))
        return GONE;
    if (stat.of_kernel)
        return OTHER;
    *process =
        (struct outsider){pid, stat.parent, stat.start, stat.own, stat.reaped, stat.resident};
    const struct outsider *old = find_same(walk->before, process);
    if (trusted && old && old->own == stat.own && old->reaped == stat.reaped &&
        old->resident == stat.resident) {
        *process = *old;
        process->parent = stat.parent;
        return OUTSIDER;
    }
    if (!process_parse_cgroup(process_text(probe, pid, "cgroup"), &cgroup))
        return GONE;
    const enum owner owner = process_owner(&stat, &cgroup);
    const bool loose = strcmp(cgroup.path, "/") == 0;
    process->under_daemon = loose && owner == OWNER_DAEMON;
    const bool serves = owner == OWNER_KUBERNETES && cgroup_is_of_service_pod(probe, cgroup.path);
    if (!process->under_daemon && !serves && walk->now.job_owners >> owner & 1) {
        add_pid(walk, &walk->job_parents, &walk->job_parent_count, stat.parent);
        return OTHER;
    }
    process->service = loose ? stat.session : hash_fnv1a(cgroup.path, strlen(cgroup.path));
    read_totals(probe, process);
    return OUTSIDER;
}

static void walk_processes(struct walk *walk)
{
    struct census *now = &walk->now;
    char *list = processes_list(walk->probe), *rest = list;
    uint64_t pid;
    for (const char *line; rest && (line = scan_line(&rest)) && scan_number(&line, ' ', &pid);) {
        struct outsider process = {(uint32_t)pid};
        const enum standing standing = examine(walk, &process);
        if (standing == OTHER)
            add_pid(walk, &now->others, &now->other_count, process.pid);
        if (standing != OUTSIDER)
            continue;
        if (grow((void **)&now->outsiders, now->outsider_count, sizeof process))
            now->outsiders[now->outsider_count++] = process;
        else
            walk->out_of_memory = true;
    }
    free(list);
    if (now->other_count)
        qsort(now->others, now->other_count, sizeof *now->others, compare_pids);
    if (now->outsider_count)
        qsort(now->outsiders, now->outsider_count, sizeof *now->outsiders, compare_pids);
}

static void follow_ancestry(struct walk *walk)
{
    struct census *now = &walk->now;
    EACH_OUTSIDER (process, now) {
        const struct outsider *old = find_same(walk->before, process), *above = process;
        /* A scheduler's processes are orphans, which the first process reaps. */
        process->reaps_jobs = process->pid == 1 || (old && old->reaps_jobs);
        process->under_daemon |= old && old->under_daemon;
        for (int i = 0; i < MOST_ANCESTORS && (above = find(now, above->parent)); i++)
            process->under_daemon |= above->under_daemon;
    }
    for (size_t i = 0; i < walk->job_parent_count; i++) {
        struct outsider *parent = find(now, walk->job_parents[i]);
        if (parent)
            parent->reaps_jobs = true;
    }
}

/* The kernel adds all that a child ever used to its parent's counters, though that was counted. */
static void hand_down(struct census *before, const struct census *now)
{
    EACH_OUTSIDER (ended, before) {
        struct outsider *heir = ended;
        for (int i = 0; i < MOST_ANCESTORS && heir && !find_same(now, heir); i++)
            heir = find(before, heir->parent);
        for (enum resource i = 0; heir && heir != ended && i < RESOURCES; i++)
            heir->totals[i] += i == USE_MEMORY || isnan(ended->totals[i]) ? 0 : ended->totals[i];
    }
}

static void compare(struct outsider *process, const struct outsider *old, double seconds)
{
    const bool reaped_a_job = process->reaps_jobs && process->reaped != old->reaped;
    for (enum resource i = 0; i < RESOURCES; i++) {
        const double rate = (process->totals[i] - old->totals[i]) / seconds;
        process->use[i] = rate < 0 || reaped_a_job ? 0 : (float)rate;
    }
    process->own_cpu = (float)(((double)process->own - (double)old->own) * JIFFY / seconds);
    if (process->use[USE_CPU] < process->own_cpu)
        process->use[USE_CPU] = process->own_cpu;
    process->use[USE_MEMORY] = (float)process->totals[USE_MEMORY];
    process->growth = process->use[USE_MEMORY] - old->use[USE_MEMORY];
    process->eras = old->eras;
    memcpy(process->era_memory, old->era_memory, sizeof old->era_memory);
}

static void begin_era(struct outsider *process)
{
    process->era_memory[1] = process->era_memory[0];
    process->era_memory[0] = process->use[USE_MEMORY];
    process->eras += process->eras < 2;
}

void census_forget(struct census *census)
{
    free(census->outsiders);
    free(census->others);
    memset(census, 0, sizeof *census);
}

bool census_take(struct census *census, struct probe *probe, bool new_era)
{
    const int64_t now_ms = probe->now.steady_ms;
    struct walk walk = {probe, census};
    struct census *now = &walk.now;
    *now = (struct census){.job_owners = owners_of_jobs(probe), .taken_ms = now_ms};
    if (now->job_owners != census->job_owners) /* an old process would pass for a new one */
        census_forget(census);
    now->rounds = census->rounds + 1;
    now->seconds = census->rounds ? (double)(now_ms - census->taken_ms) / 1e3 : NAN;
    walk.trusts_before = now_ms - census->taken_ms < STALE_MS;
    walk_processes(&walk);
    follow_ancestry(&walk);
    free(walk.job_parents);
    hand_down(census, now);
    EACH_OUTSIDER (process, now) {
        const struct outsider *old = find_same(census, process);
        /* One that has left a job brings along what it used there. */
        const struct outsider unseen =
            is_other(census, process->pid) ? *process : (struct outsider){0};
        compare(process, old ? old : &unseen, now->seconds);
        for (int eras = census->rounds ? new_era : 2; eras; eras--)
            begin_era(process);
    }
    if (walk.out_of_memory || (!find(now, 1) && !is_other(now, 1)))
        census_forget(now);
    census_forget(census);
    *census = *now;
    return census->rounds != 0;
}

double census_sum(const struct census *census, enum resource resource, double most)
{
    double sum = 0, own = 0;
    size_t unread = 0;
    EACH_OUTSIDER (process, census) {
        unread += isnan(process->use[resource]) != 0;
        if (process->under_daemon || isnan(process->use[resource]))
            continue;
        sum += process->use[resource];
        own += resource == USE_CPU ? process->own_cpu : 0;
    }
    if (2 * unread > census->outsider_count)
        return NAN;
    if (resource == USE_MEMORY)
        return sum;
    /* Only a process's own CPU time is surely not that of a job which it has reaped. */
    return sum < most ? sum : own > most ? own : most;
}
