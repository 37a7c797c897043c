/* The NFS client's calls. Reading them never touches a server. */
#include <errno.h>

#include "agent/sources/core/probe.h"
#include "agent/sources/storage/mountstats.h"

enum { CALLS, RETRANSMITS, ANSWERS, ANSWER_TIME };

static const struct field fields[] = {
    [CALLS] = {"nfs_requests_total", NULL, COUNTER, 1, M_nfs_requests_per_second},
    [RETRANSMITS] = {"nfs_retransmits_total", NULL, COUNTER, 1, M_nfs_retransmits_per_second},
    [ANSWERS] = {"nfs_metadata_requests_total", NULL, COUNTER, 1, NO_METRIC},
    [ANSWER_TIME] = {"nfs_metadata_request_seconds_total", NULL, COUNTER, 1e-3, NO_METRIC},
};

/* The file is long, so it is read only if there have been calls. As with mountinfo, the host's is
 * its first process's, but only root may read that. */
static void read_times(struct probe *probe, struct device *node)
{
    struct nfs_times times = {node->before[ANSWERS], node->before[ANSWER_TIME]};
    if (!(node->has_before >> ANSWERS & 1) || node->now[CALLS] != node->before[CALLS]) {
        probe_enter(probe, "proc");
        char *text = probe_text(probe, "1/mountstats");
        if (!text && !(text = probe_text(probe, "self/mountstats")))
            return;
        times = mountstats_sum(text);
    }
    /* A mount that comes or goes takes its past along. */
    uint64_t *mounts = node->memo;
    if (times.mounts && times.mounts != *mounts) {
        node->has_before &= ~(1U << ANSWERS | 1U << ANSWER_TIME);
        *mounts = times.mounts;
    }
    device_set(node, ANSWERS, times.requests);
    device_set(node, ANSWER_TIME, times.ms);
}

static void read_nfs(struct probe *probe)
{
    probe_enter(probe, "proc/net/rpc");
    char *text = probe_text(probe, "nfs");
    for (const char *line; text && (line = scan_line(&text));) {
        uint64_t numbers[2];
        struct device *node;
        if (word_is(scan_word(&line, ' '), "rpc") && scan_numbers(&line, numbers, 2) &&
            (node = readings_node(&probe->readings))) {
            device_set(node, CALLS, numbers[0]);
            device_set(node, RETRANSMITS, numbers[1]);
            read_times(probe, node);
            return;
        }
    }
    probe->error = text ? EBADMSG : probe->error;
    probe_trouble(probe, "nfs");
}

static void finish(const struct readings *readings, double seconds, float *sample)
{
    sample[M_nfs_request_seconds] =
        readings_request_seconds(readings, ANSWER_TIME, ANSWERS, seconds);
}

const struct source source_nfs = {
    .name = "nfs",
    SOURCE_FIELDS(fields),
    .memo_bytes = sizeof(uint64_t),
    .probe = read_nfs,
    .finish = finish,
    .absent = "the NFS client is not loaded",
    .holds_no_files = true,
};
