/* The rules for file systems that are full, or have turned read-only. */
#ifndef AGENT_RULES_FILESYSTEMS_H
#define AGENT_RULES_FILESYSTEMS_H

#include "agent/rules/rules.h"

struct space_reading {
    const char *mount_point;
    uint64_t size_bytes, available_bytes;
    bool out_of_inodes, shared; /* the latter for one on the network */
};

void filesystem_judge_space(struct rule_context ctx, const struct space_reading *reading);

struct access_reading {
    const char *mount_point, *origin;
    bool mounted_read_only; /* by whoever mounted it */
    bool forced_read_only;  /* by the kernel, beneath a mount that may still say rw */
};

void filesystem_judge_access(struct rule_context ctx, const struct access_reading *reading);

void filesystem_unmounted(struct rule_context ctx, const char *mount_point);

#endif
