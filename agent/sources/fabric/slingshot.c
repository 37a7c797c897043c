/* HPE Slingshot adapters. Their links are the hsn interfaces, which links.c watches. */
#include "agent/rules/links.h"
#include "agent/sources/core/probe.h"

enum { UNCORRECTED };

static const struct field fields[] = {
    [UNCORRECTED] = {"slingshot_uncorrected_codewords_total", "hni_pcs_uncorrected_cw", COUNTER, 1,
                     M_fabric_errors_per_second},
    {"slingshot_receive_bytes_total", "hni_sts_rx_ok_octets", COUNTER, 1,
     M_fabric_receive_bytes_per_second},
    {"slingshot_transmit_bytes_total", "hni_sts_tx_ok_octets", COUNTER, 1,
     M_fabric_transmit_bytes_per_second},
    {"slingshot_corrected_codewords_total", "hni_pcs_corrected_cw", COUNTER, 1, NO_METRIC},
    {"slingshot_packet_timeouts_total", "pct_spt_timeouts", COUNTER, 1, NO_METRIC},
    {"slingshot_connection_timeouts_total", "pct_sct_timeouts", COUNTER, 1, NO_METRIC},
};

static void read_adapters(struct probe *probe)
{
    struct listing listing;
    probe_list(probe, &listing, "sys/class/cxi");
    for (const char *name; (name = listing_next(&listing));) {
        struct device *adapter = probe_device(probe, name);
        if (!adapter)
            continue;
        probe_enter(probe, "sys/class/cxi/%s/device/telemetry", name);
        probe_fields(probe, adapter);
        link_judge_errors(probe_context(probe), name, adapter->memo,
                          device_growth(adapter, UNCORRECTED), probe->seconds,
                          "uncorrected codewords");
    }
}

const struct source source_slingshot = {
    .name = "slingshot",
    .label = "adapter",
    SOURCE_FIELDS(fields),
    .memo_bytes = sizeof(float),
    .probe = read_adapters,
    .absent = "no adapter in /sys/class/cxi",
};
