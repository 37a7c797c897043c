/* InfiniBand, Omni-Path and RoCE ports. The counters are the fabric manager's too, so they are
 * never cleared. */
#include <stdio.h>
#include <stdlib.h>

#include "agent/rules/links.h"
#include "agent/sources/fabric/cards.h"
#include "model_rt/base/maths.h"

/* clang-format off */
enum { STATE, LANES, RATE, SATURATED, RECEIVED, SENT, WAITS, SYMBOL_ERRORS, RECEIVE_ERRORS,
       RECOVERIES, INTEGRITY_ERRORS, OVERRUNS, DOWNED, DISCARDS };
/* clang-format on */
enum { ACTIVE = 4 };

#define ERRORS M_fabric_errors_per_second

/* Data is counted in words of four bytes, whatever the number of lanes. */
static const struct field fields[] = {
    [STATE] = {"infiniband_state", "state", GAUGE, 1, NO_METRIC},
    [LANES] = {"infiniband_lanes", NULL, GAUGE, 1, NO_METRIC},
    [RATE] = {"infiniband_rate_bytes_per_second", NULL, GAUGE, 125000, NO_METRIC},
    [SATURATED] = {"infiniband_saturated_counters", NULL, GAUGE, 1, NO_METRIC},
    [RECEIVED] = {"infiniband_receive_bytes_total", "counters/port_rcv_data", COUNTER, 4,
                  M_fabric_receive_bytes_per_second, UINT32_MAX},
    [SENT] = {"infiniband_transmit_bytes_total", "counters/port_xmit_data", COUNTER, 4,
              M_fabric_transmit_bytes_per_second, UINT32_MAX},
    [WAITS] = {"infiniband_transmit_waits_total", "counters/port_xmit_wait", COUNTER, 1,
               M_fabric_waits_per_second, UINT32_MAX},
    [SYMBOL_ERRORS] = {"infiniband_symbol_errors_total", "counters/symbol_error", COUNTER, 1,
                       NO_METRIC, 65535},
    [RECEIVE_ERRORS] = {"infiniband_receive_errors_total", "counters/port_rcv_errors", COUNTER, 1,
                        NO_METRIC, 65535},
    [RECOVERIES] = {"infiniband_link_recoveries_total", "counters/link_error_recovery", COUNTER, 1,
                    NO_METRIC, 255},
    [INTEGRITY_ERRORS] = {"infiniband_link_integrity_errors_total",
                          "counters/local_link_integrity_errors", COUNTER, 1, NO_METRIC, 15},
    [OVERRUNS] = {"infiniband_buffer_overruns_total", "counters/excessive_buffer_overrun_errors",
                  COUNTER, 1, NO_METRIC, 15},
    [DOWNED] = {"infiniband_link_downed_total", "counters/link_downed", COUNTER, 1, NO_METRIC, 255},
    [DISCARDS] = {"infiniband_transmit_discards_total", "counters/port_xmit_discards", COUNTER, 1,
                  NO_METRIC, 65535},
    {"infiniband_out_of_buffer_total", "hw_counters/out_of_buffer", COUNTER, 1, NO_METRIC},
    {"infiniband_sequence_errors_total", "hw_counters/packet_seq_err", COUNTER, 1, NO_METRIC},
    {"infiniband_ack_timeouts_total", "hw_counters/local_ack_timeout_err", COUNTER, 1, NO_METRIC},
};

struct memo {
    float drops, errors;
    bool virtual;
};

static bool is_saturated(const struct device *port, size_t field)
{
    return device_has(port, field) && port->now[field] == fields[field].ceiling;
}

/* "100 Gb/sec (4X EDR)" */
static void read_rate(struct probe *probe, struct device *port)
{
    const char *line = probe_line(probe, "rate"), *lanes = line ? scan_past(line, "(") : NULL;
    const double gigabits = line ? strtod(line, NULL) : 0;
    uint64_t number;
    if (gigabits > 0 && gigabits < 1e6)
        device_set(port, RATE, (uint64_t)(gigabits * 1000));
    if (lanes && scan_number(&lanes, 'X', &number))
        device_set(port, LANES, number);
}

/* On a busy fabric, waits and discards saturate with nothing amiss. */
static void judge_counters(struct probe *probe, struct device *port, bool ethernet)
{
    struct memo *memo = port->memo;
    uint64_t errors = 0, saturated = 0;
    const char *worst = NULL;
    for (size_t field = RECEIVED; field <= DISCARDS; field++) {
        saturated += is_saturated(port, field);
        if (field >= SYMBOL_ERRORS && field <= DOWNED && is_saturated(port, field))
            worst = fields[field].key;
        if (field >= SYMBOL_ERRORS && field <= OVERRUNS)
            errors += device_growth(port, field);
    }
    if (port->has_now >> RECEIVED)
        device_set(port, SATURATED, saturated);
    if (worst || device_has(port, SYMBOL_ERRORS))
        link_judge_saturation(probe_context(probe), port->name, worst);
    link_judge_errors(probe_context(probe), port->name, &memo->errors, errors, probe->seconds,
                      "link errors");
    if (!ethernet)
        link_judge_drops(probe_context(probe), port->name, &memo->drops,
                         device_growth(port, DOWNED), probe->seconds);
}

/* A RoCE port is its Ethernet interface over again, and links.c judges that one's link. */
static void read_port(struct probe *probe, struct device *port, bool ethernet)
{
    static const char *const states[] = {"down", "down", "waiting for a subnet manager", "armed"};
    probe_fields(probe, port);
    read_rate(probe, port);
    judge_counters(probe, port, ethernet);
    if (ethernet)
        link_turned_off(probe_context(probe), port->name);
    if (ethernet || !device_has(port, STATE))
        return;
    const bool up = port->now[STATE] >= ACTIVE;
    link_judge_up(probe_context(probe), port->name, up, true, up ? "" : states[port->now[STATE]]);
    if (up && device_has(port, LANES))
        link_judge_size(probe_context(probe), port->name, FABRIC_LANES, port->now[LANES]);
    if (up && device_has(port, RATE))
        link_judge_size(probe_context(probe), port->name, MEGABITS, port->now[RATE]);
}

/* A virtual function comes and goes with its job, so its end is no fault. */
static void find_ports(struct probe *probe, const char *adapter, struct port_list *present)
{
    struct listing ports;
    char card[CARD_CHARS];
    probe_enter(probe, "sys/class/infiniband/%s", adapter);
    const bool virtual = probe_has(probe, "device/physfn");
    cards_identify(probe, "node_guid", adapter, card);
    probe_list(probe, &ports, "sys/class/infiniband/%s/ports", adapter);
    for (const char *number; (number = listing_next(&ports));) {
        char name[FINDING_DEVICE_CHARS];
        snprintf(name, sizeof name, "%s:%s", adapter, number);
        struct device *port = probe_device(probe, name);
        if (port)
            ((struct memo *)port->memo)->virtual = virtual;
        if (port && !virtual)
            ports_add(present, name, card, strtoull(number, NULL, 10));
    }
}

static void read_ports(struct probe *probe)
{
    struct listing adapters;
    struct port_list present;
    cards_start_list(probe, FABRIC_INFINIBAND, &present);
    probe_list(probe, &adapters, "sys/class/infiniband");
    for (const char *adapter; (adapter = listing_next(&adapters));)
        find_ports(probe, adapter, &present);
    ports_judge_presence(probe_context(probe), &present);
    EACH_DEVICE (port, &probe->readings) {
        const char *number = strrchr(port->name, ':');
        if (!port->listed || !number)
            continue;
        probe_enter(probe, "sys/class/infiniband/%.*s/ports/%s", (int)(number - port->name),
                    port->name, number + 1);
        if (((struct memo *)port->memo)->virtual)
            probe_fields(probe, port);
        else
            read_port(probe, port, probe_is(probe, "link_layer", "Ethernet"));
    }
}

static void finish(const struct readings *readings, double seconds, float *sample)
{
    for (size_t field = SYMBOL_ERRORS; field <= DOWNED; field++) {
        const float sum = readings_spread(readings, field, seconds).sum;
        EACH_DEVICE (port, readings) {
            if (is_saturated(port, field)) { /* the rest would pass for all */
                sample[ERRORS] = MRT_MISSING;
                return;
            }
        }
        if (mrt_known(sum))
            sample[ERRORS] = mrt_known(sample[ERRORS]) ? sample[ERRORS] + sum : sum;
    }
}

const struct source source_infiniband = {
    .name = "infiniband",
    .label = "port",
    SOURCE_FIELDS(fields),
    .memo_bytes = sizeof(struct memo),
    .probe = read_ports,
    .absent = "no adapter in /sys/class/infiniband",
    .finish = finish,
};
