/* The rules for RAID arrays, and for the servers of network file systems. */
#ifndef AGENT_RULES_STORAGE_H
#define AGENT_RULES_STORAGE_H

#include "agent/rules/rules.h"

struct raid_reading {
    char name[32];
    char failed[64];          /* a member that md has thrown out; empty if none is listed */
    uint64_t wanted, working; /* members; 0 for a level without redundancy */
    bool broken, rebuilding;
};

void raid_judge(struct rule_context ctx, const struct raid_reading *array);

/* The sums over all mounts of one server. */
struct nfs_reading {
    char server[FINDING_DEVICE_CHARS];
    uint64_t sent, received; /* calls, and their answers */
    uint64_t lease_overdue;  /* seconds */
};

/* What the rule keeps of a server. It starts zeroed. */
struct nfs_watch {
    struct nfs_reading answered; /* the last reading in which an answer had come */
    int64_t waiting_since_ms;    /* 0 while no call is known to be unanswered */
};

void nfs_judge(struct rule_context ctx, const struct nfs_reading *reading, struct nfs_watch *watch);

/* `target` is one of the file system's `lost` targets, and `state` that of its import. */
void lustre_judge(struct rule_context ctx, const char *file_system, size_t lost, const char *target,
                  const char *state);

#endif
