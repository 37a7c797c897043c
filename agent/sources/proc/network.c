/* /proc/net/dev: the interfaces of the agent's own network namespace. */
#include "agent/sources/core/source.h"

enum { COLUMNS = 16, RECEIVED_BYTES = 0 };

static const struct field fields[] = {
    {"network_receive_bytes_total", NULL, COUNTER, 1, M_network_receive_bytes_per_second},
    {"network_transmit_bytes_total", NULL, COUNTER, 1, M_network_transmit_bytes_per_second},
    {"network_receive_packets_total", NULL, COUNTER, 1, M_network_packets_per_second},
    {"network_transmit_packets_total", NULL, COUNTER, 1, M_network_packets_per_second},
    {"network_receive_errors_total", NULL, COUNTER, 1, M_network_errors_per_second},
    {"network_transmit_errors_total", NULL, COUNTER, 1, M_network_errors_per_second},
    {"network_receive_drops_total", NULL, COUNTER, 1, M_network_drops_per_second},
    {"network_transmit_drops_total", NULL, COUNTER, 1, M_network_drops_per_second},
};
static const uint8_t field_columns[] = {0, 8, 1, 9, 2, 10, 3, 11};

static bool parse(struct readings *readings, size_t file, char *text)
{
    (void)file;
    bool ok = true;
    for (const char *line; (line = scan_line(&text));) {
        if (!strchr(line, ':')) { /* the two lines of headings */
            ok &= !*line || strchr(line, '|');
            continue;
        }
        uint64_t columns[COLUMNS];
        struct device *link = readings_device(readings, scan_word(&line, ':'));
        const bool whole = link && scan_numbers(&line, columns, COLUMNS);
        for (size_t i = 0; whole && i < sizeof field_columns; i++)
            device_set(link, i, columns[field_columns[i]]);
        ok &= whole;
    }
    return ok;
}

/* Bridges, bonds, VLANs and containers' links repeat the traffic of the real ones. */
static bool counts(const char *name)
{
    static const char *const stacked[] = {"veth", "br",   "docker", "virbr", "bond",   "team",
                                          "vlan", "cali", "cni",    "lxc",   "cilium", "ifb",
                                          "tun",  "tap",  "vnet",   "vxlan", NULL};
    return strcmp(name, "lo") != 0 && !strchr(name, '.') && !name_starts_with(name, stacked);
}

static void finish(const struct readings *readings, double seconds, float *sample)
{
    EACH_DEVICE (link, readings)
        if (strcmp(link->name, "lo") == 0)
            sample[M_network_loopback_bytes_per_second] =
                (float)device_rate(readings->source, link, RECEIVED_BYTES, seconds);
}

const struct source source_network = {
    .name = "network",
    .paths = {"proc/net/dev"},
    .label = "interface",
    SOURCE_FIELDS(fields),
    .parse = parse,
    .counts = counts,
    .finish = finish,
};
