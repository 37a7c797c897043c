/* /proc/loadavg, such as "0.41 0.13 0.04 2/128 3255". */
#include "agent/sources/core/source.h"

enum { AVERAGES = 3, THREADS = AVERAGES };

static const struct field fields[] = {
    {"load1", NULL, GAUGE, 0.01, M_load1},
    {"load5", NULL, GAUGE, 0.01, NO_METRIC},
    {"load15", NULL, GAUGE, 0.01, NO_METRIC},
    [THREADS] = {"threads", NULL, GAUGE, 1, M_threads},
};

static bool scan_hundredths(const char **at, uint64_t *hundredths)
{
    uint64_t whole, fraction;
    if (!scan_number(at, '.', &whole) || (*at)[-1] != '.' || strspn(*at, "0123456789") != 2 ||
        !scan_number(at, '\n', &fraction))
        return false;
    *hundredths = 100 * whole + fraction;
    return true;
}

static bool parse(struct readings *readings, size_t file, char *text)
{
    (void)file;
    const char *at = text;
    uint64_t values[AVERAGES + 1], running;
    for (size_t i = 0; i < AVERAGES; i++)
        if (!scan_hundredths(&at, &values[i]))
            return false;
    struct device *node = readings_node(readings);
    if (!node || !scan_number(&at, '/', &running) || !scan_number(&at, '\n', &values[THREADS]))
        return false;
    for (size_t i = 0; i <= THREADS; i++)
        device_set(node, i, values[i]);
    return true;
}

const struct source source_load = {
    .name = "load",
    .paths = {"proc/loadavg"},
    SOURCE_FIELDS(fields),
    .parse = parse,
};
