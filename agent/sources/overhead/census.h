/* What each process outside the jobs uses. A census reads one file of each such process, and four
 * if it has run. Those of jobs and of the kernel are read once, and then seldom. */
#ifndef AGENT_SOURCES_OVERHEAD_CENSUS_H
#define AGENT_SOURCES_OVERHEAD_CENSUS_H

#include "agent/sources/overhead/processes.h"
#include "agent/sources/overhead/resources.h"

struct outsider {
    uint32_t pid, parent;
    uint64_t start, own, reaped, resident; /* as in process_stat */
    uint64_t service;  /* a hash of its cgroup; in the root cgroup, its session */
    bool under_daemon; /* an ancestor is a batch daemon, so it is a job's after all */
    bool reaps_jobs;   /* so the kernel adds their use to its counters when they end */
    uint8_t eras;      /* that have begun since it did, up to 2 */

    double totals[RESOURCES]; /* with its ended children's; NaN if they cannot be read */
    float use[RESOURCES];     /* its memory, and its rates since the census before */
    float own_cpu;            /* without its ended children's */
    float growth;             /* of its memory, since the census before */
    float era_memory[2];      /* as this era began, and the one before */
};

/* Starts zeroed. Both lists are in the order of process IDs. */
struct census {
    struct outsider *outsiders;
    uint32_t *others;
    size_t outsider_count, other_count;
    unsigned rounds, job_owners;
    int64_t taken_ms;
    double seconds; /* since the one before; NaN for the first */
};

/* clang-format off */
#define EACH_OUTSIDER(each, census)                                                                \
    for (struct outsider *(each) = (census)->outsiders;                                           \
         (each) && (each) < (census)->outsiders + (census)->outsider_count; (each)++)
/* clang-format on */

/* False if the processes cannot be seen. An era is the span that tells what is new or has
 * grown: the caller begins one every few minutes. */
bool census_take(struct census *census, struct probe *probe, bool new_era);

void census_forget(struct census *census);

/* Over the outsiders. `most` is what the cgroups leave unexplained. */
double census_sum(const struct census *census, enum resource resource, double most);

#endif
