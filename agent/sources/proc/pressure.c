/* /proc/pressure: the time in which some or all tasks waited. The totals are used, since the
 * kernel's averages lag by ten seconds or more. */
#include "agent/sources/core/source.h"

#define STALL(name)                                                                                \
    {                                                                                              \
#name "_seconds_total", NULL, COUNTER, 1e-6, M_##name##_ratio                              \
    }

/* Two for each file. "Full" CPU pressure is undefined for a whole node. */
static const struct field fields[] = {
    STALL(pressure_cpu_some),
    {"pressure_cpu_full_seconds_total", NULL, COUNTER, 1e-6, NO_METRIC},
    STALL(pressure_memory_some),
    STALL(pressure_memory_full),
    STALL(pressure_io_some),
    STALL(pressure_io_full),
};

static bool parse(struct readings *readings, size_t file, char *text)
{
    static const char key[] = "total=";
    bool ok = true;
    for (const char *line; (line = scan_line(&text));) {
        const struct word who = scan_word(&line, ' ');
        const char *total = strstr(line, key);
        struct device *node = readings_node(readings);
        uint64_t microseconds;
        if (total)
            total += sizeof key - 1;
        if (node && total && (word_is(who, "some") || word_is(who, "full")) &&
            scan_number(&total, ' ', &microseconds))
            device_set(node, 2 * file + word_is(who, "full"), microseconds);
        else
            ok &= !who.length;
    }
    return ok;
}

const struct source source_pressure = {
    .name = "pressure",
    .paths = {"proc/pressure/cpu", "proc/pressure/memory", "proc/pressure/io"},
    SOURCE_FIELDS(fields),
    .parse = parse,
};
