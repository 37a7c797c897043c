/* The energy that the processors and their memory have used. Zones overlap: a package holds its
 * cores, psys holds all, and intel-rapl-mmio repeats a package. Only packages and dram are summed.
 */
#include <errno.h>
#include <math.h>
#include <stdio.h>

#include "agent/sources/core/probe.h"

#define MOST_WATTS 5000.0 /* a "wrap" that implies more is a restart */

static const struct field fields[] = {
    {"rapl_energy_joules_total", "energy_uj", COUNTER, 1e-6, NO_METRIC}};

struct memo {
    uint64_t range;
    enum metric into;
    char label[64];
};

static void examine(struct probe *probe, struct device *zone)
{
    struct memo *memo = zone->memo;
    const char *name = probe_line(probe, "name");
    name = name ? name : "";
    memo->into = scan_prefix(name, "package") ? M_cpu_power_watts
                 : strcmp(name, "dram") == 0  ? M_memory_power_watts
                                              : NO_METRIC;
    snprintf(memo->label, sizeof memo->label, "%.30s/%.30s", zone->name, name);
    zone->label = memo->label;
    probe_number(probe, "max_energy_range_uj", &memo->range);
}

static void read_zones(struct probe *probe)
{
    struct listing listing;
    probe_list(probe, &listing, "sys/class/powercap");
    for (const char *name; (name = listing_next(&listing));) {
        struct device *zone = scan_prefix(name, "intel-rapl:") ? probe_device(probe, name) : NULL;
        if (!zone)
            continue;
        probe_enter(probe, "sys/class/powercap/%s", name);
        if (zone->label == zone->name)
            examine(probe, zone);
        if (!probe_field(probe, zone, 0, fields[0].key) && probe->error == EACCES)
            probe_health(probe, SOURCE_FAILING, "only root may read RAPL's energy_uj");
    }
}

static double watts(const struct device *zone, double seconds)
{
    const struct memo *memo = zone->memo;
    const uint64_t now = zone->now[0], before = zone->before[0];
    if (!zone->has_now || !zone->has_before || (now < before && before > memo->range))
        return NAN;
    const double used = (double)(now < before ? memo->range - before + now : now - before) * 1e-6;
    return now >= before || used / seconds <= MOST_WATTS ? used / seconds : NAN;
}

static void finish(const struct readings *readings, double seconds, float *sample)
{
    static const enum metric sums[] = {M_cpu_power_watts, M_memory_power_watts};
    for (size_t i = 0; i < 2; i++) {
        double sum = 0;
        bool any = false;
        EACH_DEVICE (zone, readings) {
            const bool belongs = ((const struct memo *)zone->memo)->into == sums[i];
            sum += belongs ? watts(zone, seconds) : 0;
            any |= belongs;
        }
        sample[sums[i]] = any ? (float)sum : NAN;
    }
}

const struct source source_rapl = {
    .name = "rapl",
    .label = "zone",
    SOURCE_FIELDS(fields),
    .memo_bytes = sizeof(struct memo),
    .probe = read_zones,
    .absent = "no zone in /sys/class/powercap",
    .finish = finish,
};
