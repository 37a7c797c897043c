/* Whose a cgroup is, by its name, and whether its use is a job's. */
#ifndef AGENT_SOURCES_JOBS_OWNERS_H
#define AGENT_SOURCES_JOBS_OWNERS_H

#include "agent/sources/core/probe.h"

/* Where a process has several, the later one counts. */
enum owner {
    OWNER_SYSTEM,
    OWNER_SESSION,
    OWNER_CONTAINER,
    OWNER_DAEMON, /* it starts jobs or serves their files, and makes no cgroup for each */
    OWNER_SLURM,
    OWNER_PBS,
    OWNER_KUBERNETES,
};

/* Of one folder's name. */
enum owner owner_of_cgroup(const char *name);

/* Slurm's CgroupSlice may name any slice. Not the users', in which they make their own cgroups. */
bool cgroup_may_hold_scheduler(const char *name);

/* Of a process's name, for nodes where no cgroup tells. */
enum owner owner_of_program(const char *name);

/* A bit for each owner whose use counts as the jobs'. */
unsigned owners_of_jobs(const struct probe *probe);

bool node_has_scheduler(const struct probe *probe);

#endif
