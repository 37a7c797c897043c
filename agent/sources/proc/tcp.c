/* TCP's counts in /proc/net/snmp. */
#include "agent/sources/proc/snmp.h"

static const struct field fields[] = {
    {"tcp_established", "CurrEstab", GAUGE, 1, M_tcp_established},
    {"tcp_active_opens_total", "ActiveOpens", COUNTER, 1, M_tcp_opens_per_second},
    {"tcp_passive_opens_total", "PassiveOpens", COUNTER, 1, M_tcp_opens_per_second},
    {"tcp_failed_opens_total", "AttemptFails", COUNTER, 1, M_tcp_failed_opens_per_second},
    {"tcp_segments_sent_total", "OutSegs", COUNTER, 1, M_tcp_segments_sent_per_second},
    {"tcp_retransmits_total", "RetransSegs", COUNTER, 1, M_tcp_retransmits_per_second},
    {"tcp_resets_sent_total", "OutRsts", COUNTER, 1, M_tcp_resets_sent_per_second},
    {"tcp_receive_errors_total", "InErrs", COUNTER, 1, M_tcp_receive_errors_per_second},
};

static bool parse(struct readings *readings, size_t file, char *text)
{
    (void)file;
    return snmp_parse(readings, text, "Tcp");
}

const struct source source_tcp = {
    .name = "tcp",
    .paths = {"proc/net/snmp"},
    SOURCE_FIELDS(fields),
    .parse = parse,
};
