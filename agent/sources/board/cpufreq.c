/* Each CPU's frequency. Asking can take 20 ms and interrupts that CPU, so a reading asks only a
 * few, in turn. They are spread over the node and alone make its mean; the others keep their last
 * value. */
#include <errno.h>

#include "agent/sources/core/probe.h"
#include "common/clock.h"

enum { AT_A_TIME = 8 };

static const struct field fields[] = {{"cpu_frequency_hertz", NULL, GAUGE, 1000, NO_METRIC}};

/* Documentation/admin-guide/pm/cpufreq.rst: scaling_cur_freq is measured on x86, and elsewhere is
 * the clock that was asked for. Under CPPC, as on Grace, the firmware is free to give another. */
static void read_cpu(struct probe *probe, struct device *cpu)
{
    static const char *const of_x86[] = {"intel_", "amd-", "acpi-cpufreq", "pcc-cpufreq", NULL};
    uint64_t kilohertz;
    if (probe_number(probe, "cpuinfo_avg_freq", &kilohertz)) {
        device_set(cpu, 0, kilohertz);
        return;
    }
    if (probe->error == EAGAIN) /* it is idle */
        return;
    const char *driver = probe_line(probe, "scaling_driver");
    const bool measured = driver && name_starts_with(driver, of_x86),
               only_asked = driver && scan_prefix(driver, "cppc");
    if (measured && probe_field(probe, cpu, 0, "scaling_cur_freq"))
        return;
    if (!probe_field(probe, cpu, 0, "cpuinfo_cur_freq") && !measured && !only_asked)
        probe_field(probe, cpu, 0, "scaling_cur_freq");
}

static bool number_of(const char *name, uint64_t *number)
{
    const char *digits = scan_prefix(name, "cpu");
    return digits && scan_number(&digits, ' ', number);
}

static size_t count_turns(struct probe *probe)
{
    struct listing listing;
    size_t cpus = 0;
    uint64_t number;
    probe_list(probe, &listing, "sys/devices/system/cpu");
    for (const char *name; (name = listing_next(&listing));)
        cpus += number_of(name, &number);
    return cpus ? (cpus + AT_A_TIME - 1) / AT_A_TIME : 1;
}

static void read_cpus(struct probe *probe)
{
    static size_t turn;
    struct listing listing;
    const size_t turns = count_turns(probe);
    const int64_t until_ms = probe->now.steady_ms + probe->settings->patience_ms / 2;
    probe_list(probe, &listing, "sys/devices/system/cpu");
    for (const char *name; (name = listing_next(&listing));) {
        uint64_t number;
        struct device *cpu = number_of(name, &number) ? probe_device(probe, name + 3) : NULL;
        if (!cpu)
            continue;
        cpu->counted =
            probe->settings->once ? clock_steady_ms() < until_ms : number % turns == turn % turns;
        probe_enter(probe, "sys/devices/system/cpu/%s/cpufreq", name);
        if (cpu->counted)
            read_cpu(probe, cpu);
        else if (cpu->has_before)
            device_set(cpu, 0, cpu->before[0]);
        probe->expected |= cpu->has_ever != 0;
    }
    turn++;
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
