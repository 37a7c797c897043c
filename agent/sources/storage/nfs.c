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

enum { MOST_SKIPPED = 5 }; /* readings */

struct memo {
    uint64_t mounts;
    unsigned skipped;
    bool in_doubt; /* of some server */
    struct nfs_watch watches[NFS_MOST_SERVERS];
};

/* A server's place changes only with the mounts, and its watch then starts again. */
static void judge_servers(struct probe *probe, struct memo *memo, const struct mountstats *stats)
{
    memo->in_doubt = false;
    for (size_t i = 0; i < stats->server_count; i++) {
        struct nfs_watch *watch = &memo->watches[i];
        if (strcmp(watch->answered.server, stats->servers[i].server) != 0)
            *watch = (struct nfs_watch){0};
        nfs_judge(probe_context(probe), &stats->servers[i], watch);
        memo->in_doubt |= watch->waiting_since_ms || stats->servers[i].lease_overdue;
    }
}

/* The file is long, so an idle client's is seldom read. As with mountinfo, the host's is its first
 * process's, but only root may read that. */
static void read_mounts(struct probe *probe, struct device *node)
{
    struct memo *memo = node->memo;
    struct mountstats stats = {node->before[ANSWERS], node->before[ANSWER_TIME], memo->mounts};
    if (!(node->has_before >> ANSWERS & 1) || node->now[CALLS] != node->before[CALLS] ||
        memo->in_doubt || ++memo->skipped > MOST_SKIPPED) {
        probe_enter(probe, "proc");
        char *text = probe_text(probe, "1/mountstats");
        if (!text && !(text = probe_text(probe, "self/mountstats")))
            return;
        mountstats_parse(text, &stats);
        judge_servers(probe, memo, &stats);
        memo->skipped = 0;
    }
    /* A mount that comes or goes takes its past along. */
    if (stats.mounts && stats.mounts != memo->mounts) {
        node->has_before &= ~(1U << ANSWERS | 1U << ANSWER_TIME);
        memo->mounts = stats.mounts;
    }
    device_set(node, ANSWERS, stats.requests);
    device_set(node, ANSWER_TIME, stats.ms);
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
            read_mounts(probe, node);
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
    .memo_bytes = sizeof(struct memo),
    .probe = read_nfs,
    .finish = finish,
    .absent = "the NFS client is not loaded",
    .holds_no_files = true,
};
