/* NFS's times and calls in /proc/PID/mountstats. */
#ifndef AGENT_SOURCES_STORAGE_MOUNTSTATS_H
#define AGENT_SOURCES_STORAGE_MOUNTSTATS_H

#include "agent/rules/storage.h"

enum { NFS_MOST_SERVERS = 32 };

struct mountstats {
    /* Over all mounts, of the requests for metadata. */
    uint64_t requests, ms; /* from sending each to its answer */
    uint64_t mounts;       /* a hash of their names */

    size_t server_count;
    struct nfs_reading servers[NFS_MOST_SERVERS];
};

/* Cuts the text up. */
void mountstats_parse(char *text, struct mountstats *stats);

#endif
