/* NFS's times in /proc/PID/mountstats. */
#ifndef AGENT_SOURCES_STORAGE_MOUNTSTATS_H
#define AGENT_SOURCES_STORAGE_MOUNTSTATS_H

#include <stdint.h>

struct nfs_times {
    uint64_t requests, ms; /* from sending each to its answer */
    uint64_t mounts;       /* a hash of their names */
};

/* Over all mounts, and the requests for metadata. Cuts the text up. */
struct nfs_times mountstats_sum(char *text);

#endif
