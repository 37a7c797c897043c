/* What the cgroups' counters say is used outside the jobs. That costs a few reads, and is never too
 * little. It is too much if a controller is off, or if the kernel's threads are in it. */
#ifndef AGENT_SOURCES_OVERHEAD_ACCOUNTS_H
#define AGENT_SOURCES_OVERHEAD_ACCOUNTS_H

#include "agent/sources/core/probe.h"
#include "agent/sources/overhead/resources.h"

enum { ACCOUNTS_MAX_HIERARCHIES = 8 };

/* One resource in one hierarchy. */
struct account {
    double all, jobs; /* `all` is the node's, or that of its top cgroups */
    uint64_t members; /* a hash of the cgroups that were summed */
    unsigned owners;  /* a bit for each owner of jobs whose cgroups were */
    bool of_cgroups;  /* `all` leaves out the root cgroup, and so the kernel's threads */
};

/* Starts zeroed. */
struct accounts {
    struct hierarchy {
        char path[128];
        bool unified;
        unsigned resources; /* a bit for each that it may count */
    } hierarchies[ACCOUNTS_MAX_HIERARCHIES];
    size_t count;
    unsigned search_in; /* readings */
    struct account before[RESOURCES];
    double dirtied;
};

struct estimate {
    double most; /* bytes of memory, or a rate; NaN if that is not known */
    bool exact;
};

/* `seconds` have passed since the last call. False if the node has no cgroups. */
bool accounts_read(struct accounts *accounts, struct probe *probe, double seconds,
                   struct estimate estimates[RESOURCES]);

/* Adds up io.stat or blkio's bytes, over the disks in `disks`, a list of major:minor. */
void accounts_parse_io(char *text, const char *disks, double use[RESOURCES]);

#endif
