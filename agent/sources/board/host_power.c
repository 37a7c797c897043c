/* On a BMC, whether its host is on. The key host_power names a file that says so. */
#include "agent/sources/board/host_power.h"

#include <stdatomic.h>

#include "agent/sources/core/probe.h"

static const struct field fields[] = {{"host_power_on", NULL, GAUGE, 1, NO_METRIC}};

static _Atomic bool off;

bool host_is_off(void)
{
    return off;
}

/* In doubt it is on, since a host that passes for off is not judged. */
static void read_power(struct probe *probe)
{
    const char *file = probe->settings->host_power;
    if (!file)
        return;
    probe_enter(probe, ".");
    const char *line = probe_line(probe, file);
    const int error = probe->error;
    struct device *node = readings_node(&probe->readings);
    off = line && scan_has_item("off Off 0", line);
    if (node && (off || (line && scan_has_item("on On 1", line))))
        device_set(node, 0, !off);
    else
        probe_health(probe, SOURCE_FAILING, "%.100s: %s; the host counts as on", file,
                     line ? "it says neither on nor off" : strerror(error));
}

const struct source source_host_power = {
    .name = "host_power",
    SOURCE_FIELDS(fields),
    .probe = read_power,
    .absent = "only for a BMC; `host_power` turns it on",
};
