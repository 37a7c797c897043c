/* Each CPU's frequency. Asking can take 20 ms and interrupts that CPU, so a reading asks only a
 * few, in turn, and the others keep their last value. */
#include "agent/sources/core/probe.h"
#include "common/clock.h"

enum { AT_A_TIME = 8 };

static const struct field fields[] = {{"cpu_frequency_hertz", NULL, GAUGE, 1000, NO_METRIC}};

static void read_cpus(struct probe *probe)
{
    static size_t first;
    struct listing listing;
    size_t place = 0;
    const int64_t until_ms = probe->now.steady_ms + probe->settings->patience_ms / 2;
    probe_list(probe, &listing, "sys/devices/system/cpu");
    for (const char *name; (name = listing_next(&listing));) {
        struct device *cpu = name_is_numbered(name, "cpu") ? probe_device(probe, name + 3) : NULL;
        if (!cpu)
            continue;
        const bool its_turn =
            probe->settings->once ? clock_steady_ms() < until_ms : place - first < AT_A_TIME;
        place++;
        probe_enter(probe, "sys/devices/system/cpu/%s/cpufreq", name);
        if (its_turn && !probe_field(probe, cpu, 0, "scaling_cur_freq"))
            probe_field(probe, cpu, 0, "cpuinfo_cur_freq");
        else if (!its_turn && cpu->has_before)
            device_set(cpu, 0, cpu->before[0]);
    }
    first = first + AT_A_TIME < place ? first + AT_A_TIME : 0;
}

static void finish(const struct readings *readings, double seconds, float *sample)
{
    sample[M_cpu_mean_frequency_hertz] = readings_spread(readings, 0, seconds).mean;
}

const struct source source_cpufreq = {
    .name = "cpufreq",
    .label = "cpu",
    SOURCE_FIELDS(fields),
    .probe = read_cpus,
    .absent = "the CPUs have no cpufreq driver",
    .finish = finish,
};
