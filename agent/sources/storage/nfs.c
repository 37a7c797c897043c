/* The NFS client's calls. Reading them never touches a server. */
#include <errno.h>

#include "agent/sources/core/probe.h"

static const struct field fields[] = {
    {"nfs_requests_total", NULL, COUNTER, 1, M_nfs_requests_per_second},
    {"nfs_retransmits_total", NULL, COUNTER, 1, M_nfs_retransmits_per_second},
};

static void read_nfs(struct probe *probe)
{
    probe_enter(probe, "proc/net/rpc");
    char *text = probe_text(probe, "nfs");
    for (const char *line; text && (line = scan_line(&text));) {
        uint64_t numbers[2];
        struct device *node;
        if (word_is(scan_word(&line, ' '), "rpc") && scan_numbers(&line, numbers, 2) &&
            (node = readings_node(&probe->readings))) {
            device_set(node, 0, numbers[0]);
            device_set(node, 1, numbers[1]);
            return;
        }
    }
    probe->error = text ? EBADMSG : probe->error;
    probe_trouble(probe, "nfs");
}

const struct source source_nfs = {
    .name = "nfs",
    SOURCE_FIELDS(fields),
    .probe = read_nfs,
    .absent = "the NFS client is not loaded",
    .holds_no_files = true,
};
