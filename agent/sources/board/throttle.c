/* How often each CPU, and its package, has been slowed down for heat. Only Intel's count that. */
#include "agent/rules/heat.h"
#include "agent/sources/core/probe.h"

enum { CORE, PACKAGE };

static const struct field fields[] = {
    [CORE] = {"cpu_core_throttles_total", "core_throttle_count", COUNTER, 1, NO_METRIC},
    [PACKAGE] = {"cpu_package_throttles_total", "package_throttle_count", COUNTER, 1, NO_METRIC},
};

static void judge(struct probe *probe, const struct device *cpu)
{
    const uint64_t core = device_growth(cpu, CORE), package = device_growth(cpu, PACKAGE);
    if (!heat_throttles_too_often(cpu->memo, core > package ? core : package, probe->seconds))
        return;
    const char *number = probe_line(probe, "../topology/physical_package_id");
    heat_raise_throttled(probe_context(probe), cpu->name, number ? number : "");
}

static void read_cpus(struct probe *probe)
{
    struct listing listing;
    probe_list(probe, &listing, "sys/devices/system/cpu");
    for (const char *name; (name = listing_next(&listing));) {
        probe_enter(probe, "sys/devices/system/cpu/%s/thermal_throttle", name);
        struct device *cpu = name_is_numbered(name, "cpu") && probe_has(probe, "")
                                 ? probe_device(probe, name + 3)
                                 : NULL;
        if (cpu) {
            probe_fields(probe, cpu);
            judge(probe, cpu);
        }
    }
}

static void finish(const struct readings *readings, double seconds, float *sample)
{
    const float core = readings_spread(readings, CORE, seconds).most,
                package = readings_spread(readings, PACKAGE, seconds).most;
    sample[M_cpu_throttles_per_second] = package > core ? package : core;
}

const struct source source_throttle = {
    .name = "throttle",
    .label = "cpu",
    SOURCE_FIELDS(fields),
    .memo_bytes = sizeof(float),
    .probe = read_cpus,
    .absent = "the CPUs have no thermal_throttle counters",
    .finish = finish,
};
