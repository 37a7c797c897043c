/* /proc/stat: time by mode, for the node and each CPU, and the scheduler's counts. */
#include <math.h>

#include "agent/sources/core/source.h"

enum { USER, NICE, SYSTEM, IDLE, IOWAIT, IRQ, SOFTIRQ, STEAL, MODES };

/* Idle and iowait can fall slightly as the kernel moves time between them. A fall of three
 * seconds means that the counters restarted. */
enum { RESTART_JIFFIES = 300 };

static const struct field fields[] = {
    {"cpu_user_seconds_total", NULL, COUNTER, JIFFY, NO_METRIC},
    {"cpu_nice_seconds_total", NULL, COUNTER, JIFFY, NO_METRIC},
    {"cpu_system_seconds_total", NULL, COUNTER, JIFFY, NO_METRIC},
    {"cpu_idle_seconds_total", NULL, COUNTER, JIFFY, NO_METRIC},
    {"cpu_iowait_seconds_total", NULL, COUNTER, JIFFY, NO_METRIC},
    {"cpu_irq_seconds_total", NULL, COUNTER, JIFFY, NO_METRIC},
    {"cpu_softirq_seconds_total", NULL, COUNTER, JIFFY, NO_METRIC},
    {"cpu_steal_seconds_total", NULL, COUNTER, JIFFY, NO_METRIC},
    {"interrupts_total", "intr", COUNTER, 1, M_interrupts_per_second},
    {"context_switches_total", "ctxt", COUNTER, 1, M_context_switches_per_second},
    {"forks_total", "processes", COUNTER, 1, M_forks_per_second},
    {"processes_running", "procs_running", GAUGE, 1, M_processes_running},
    {"processes_blocked", "procs_blocked", GAUGE, 1, M_processes_blocked},
};

static bool parse_cpu(struct readings *readings, struct word number, const char *line)
{
    uint64_t jiffies[MODES];
    if (!scan_numbers(&line, jiffies, MODES))
        return false;
    struct device *cpu =
        number.length ? readings_device(readings, number) : readings_node(readings);
    for (size_t mode = 0; cpu && mode < MODES; mode++)
        device_set(cpu, mode, jiffies[mode]);
    return cpu != NULL;
}

static bool parse(struct readings *readings, size_t file, char *text)
{
    (void)file;
    bool ok = true;
    for (const char *line; (line = scan_line(&text));) {
        const struct word key = scan_word(&line, ' ');
        if (key.length >= 3 && memcmp(key.chars, "cpu", 3) == 0)
            ok &= parse_cpu(readings, (struct word){key.chars + 3, key.length - 3}, line);
        else
            ok &= readings_set_keyed(readings, key, line);
    }
    return ok;
}

/* Each mode's share of the time since the last reading. */
static bool shares(const struct device *cpu, float share[MODES])
{
    if (!(cpu->has_now & cpu->has_before & 1U << USER))
        return false;
    float total = 0;
    for (size_t mode = 0; mode < MODES; mode++) {
        const uint64_t now = cpu->now[mode], before = cpu->before[mode];
        if (now < before && before - now >= RESTART_JIFFIES)
            return false;
        share[mode] = now > before ? (float)(now - before) : 0;
        total += share[mode];
    }
    for (size_t mode = 0; total > 0 && mode < MODES; mode++)
        share[mode] /= total;
    return total > 0;
}

static void finish(const struct readings *readings, double seconds, float *sample)
{
    (void)seconds;
    float most = -INFINITY, least = INFINITY, share[MODES];
    EACH_DEVICE (cpu, readings) {
        if (!shares(cpu, share))
            continue;
        if (cpu->name[0]) {
            const float busy = 1 - (share[IDLE] + share[IOWAIT]);
            most = busy > most ? busy : most;
            least = busy < least ? busy : least;
        } else {
            sample[M_cpu_user_ratio] = share[USER] + share[NICE];
            sample[M_cpu_system_ratio] = share[SYSTEM];
            sample[M_cpu_iowait_ratio] = share[IOWAIT];
            sample[M_cpu_interrupt_ratio] = share[IRQ] + share[SOFTIRQ];
            sample[M_cpu_steal_ratio] = share[STEAL];
        }
    }
    if (most >= least) {
        sample[M_cpu_busiest_ratio] = most > 0 ? most : 0;
        sample[M_cpu_spread_ratio] = most - least;
    }
}

const struct source source_cpu = {
    .name = "cpu",
    .paths = {"proc/stat"},
    .label = "cpu",
    SOURCE_FIELDS(fields),
    .parse = parse,
    .finish = finish,
};
