/* What is used outside every job, and by whom. The cgroups' accounts come first. Where they may
 * hold the jobs' or the kernel's work too, and are worth attributing, a census of the processes
 * decides. */
#include <math.h>

#include "agent/sources/overhead/accounts.h"
#include "agent/sources/overhead/culprit.h"

enum {
    LEAST_TICKS = 4, /* between two measurements: CPU time comes in hundredths of a second */
    ERA_TICKS = 600,
    MEMORY_TICKS = 100, /* the longest that a census stands for memory */
};

static const struct field fields[] = {
    [USE_CPU] = {"outside_jobs_cpu_cores", NULL, GAUGE, 1e-6, M_overhead_cpu_cores},
    [USE_MEMORY] = {"outside_jobs_memory_bytes", NULL, GAUGE, 1, M_overhead_memory_bytes},
    [USE_READ] = {"outside_jobs_read_bytes_per_second", NULL, GAUGE, 1,
                  M_overhead_read_bytes_per_second},
    [USE_WRITTEN] = {"outside_jobs_written_bytes_per_second", NULL, GAUGE, 1,
                     M_overhead_written_bytes_per_second},
};

static struct {
    struct accounts accounts;
    struct census census;
    bool has_cgroups;
    bool census_is_fresh; /* it spans the last measurement, and no more */
    int64_t measured_ms, era_ms;
    double values[RESOURCES];
    double census_memory; /* the accounts' estimate, when the census was taken */
} overhead;

static int64_t ticks_since(const struct probe *probe, int64_t ms)
{
    const int64_t interval_ms = probe->settings->interval_ms;
    return ms ? (probe->now.steady_ms - ms + interval_ms / 2) / interval_ms : INT64_MAX;
}

/* Half of a metric's noise floor can raise no alert. */
static bool needs_census(const struct probe *probe, const struct estimate estimates[RESOURCES])
{
    bool needs = !estimates[USE_MEMORY].exact &&
                 ticks_since(probe, overhead.census.taken_ms) >= MEMORY_TICKS;
    for (enum resource i = 0; i < RESOURCES; i++) {
        const double open = estimates[i].most - (i == USE_MEMORY ? overhead.census_memory : 0);
        needs |= !estimates[i].exact && fabs(open) > catalogue[fields[i].into].floor / 2;
    }
    return needs;
}

static void measure(struct probe *probe, bool asked)
{
    struct census *census = &overhead.census;
    struct estimate estimates[RESOURCES];
    const int64_t now_ms = probe->now.steady_ms, before_ms = overhead.measured_ms;
    const double seconds = before_ms ? (double)(now_ms - before_ms) / 1e3 : NAN;
    overhead.measured_ms = now_ms;
    overhead.has_cgroups = accounts_read(&overhead.accounts, probe, seconds, estimates);
    if (!overhead.has_cgroups)
        return;
    const bool new_era = ticks_since(probe, overhead.era_ms) >= ERA_TICKS;
    const bool follows = census->taken_ms == before_ms;
    const bool wanted = asked || new_era || needs_census(probe, estimates);
    const bool taken = wanted && census_take(census, probe, new_era);
    overhead.era_ms = new_era ? now_ms : overhead.era_ms;
    overhead.census_is_fresh = taken && follows && !isnan(census->seconds);
    overhead.census_memory = taken ? estimates[USE_MEMORY].most : overhead.census_memory;
    for (enum resource i = 0; i < RESOURCES; i++) {
        const double most = estimates[i].most;
        const bool negligible = i != USE_MEMORY && most <= catalogue[fields[i].into].floor / 2;
        double value = most;
        if (!estimates[i].exact && !isnan(most) && (taken || !negligible))
            value = census->rounds ? census_sum(census, i, most) : NAN;
        overhead.values[i] = isnan(value) && negligible ? most : value;
    }
}

/* The resource that the tick asks about, or RESOURCES. */
static enum resource question(struct probe *probe, float *excess)
{
    enum metric metric;
    enum resource resource = 0;
    if (!tracing_is_asked(&probe_state(probe)->tracing, &metric, excess))
        return RESOURCES;
    while (resource < RESOURCES && fields[resource].into != metric)
        resource++;
    return resource;
}

/* A census from before the question may name a culprit, but cannot say that there is none. */
static void answer(struct probe *probe, enum resource resource, float excess, bool measured)
{
    struct culprit culprit = {0};
    const bool blind = !overhead.has_cgroups || !overhead.census.rounds;
    if (!blind && !overhead.census_is_fresh)
        return;
    const struct suspect suspect = culprit_find(&overhead.census, resource, excess);
    if (suspect.pid && process_describe(probe, suspect.pid, &culprit.process))
        culprit.amount = suspect.amount;
    if (culprit.process.pid || measured)
        tracing_answer(&probe_state(probe)->tracing, fields[resource].into, &culprit);
}

static void read_overhead(struct probe *probe)
{
    float excess;
    const enum resource asked = question(probe, &excess);
    const bool due = ticks_since(probe, overhead.measured_ms) >= LEAST_TICKS;
    if (due)
        measure(probe, asked != RESOURCES);
    else
        probe_keep_files(probe);
    if (asked != RESOURCES)
        answer(probe, asked, excess, due);
    struct device *node = overhead.has_cgroups ? readings_node(&probe->readings) : NULL;
    for (enum resource i = 0; node && i < RESOURCES; i++) {
        const double counts = overhead.values[i] / fields[i].unit + 0.5;
        if (counts >= 0 && counts < 0x1p63)
            device_set(node, i, (uint64_t)counts);
    }
    probe->expected = node != NULL;
}

static void stop(void)
{
    census_forget(&overhead.census);
    memset(&overhead, 0, sizeof overhead);
}

const struct source source_overhead = {
    .name = "overhead",
    SOURCE_FIELDS(fields),
    .probe = read_overhead,
    .stop = stop,
    .never_waits = true,
    .absent = "no cgroup file system, or no counter to read",
};
