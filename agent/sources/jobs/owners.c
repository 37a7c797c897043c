#include "agent/sources/jobs/owners.h"

#include "model_rt/detect/segment.h"

static bool ends_with(const char *name, const char *end)
{
    return strlen(name) >= strlen(end) && strcmp(name + strlen(name) - strlen(end), end) == 0;
}

enum owner owner_of_cgroup(const char *name)
{
    static const char daemons[] = "slurmd pbs torque lsf lsfd sge sgeexecd gridengine UGE condor "
                                  "htcondor flux oar gpfs weka autofs";
    static const char containers[] = "docker libpod libpod_parent machine machine.slice lxc";
    static const char *const scopes[] = {"docker-",      "libpod-",     "nerdctl-", "apptainer-",
                                         "singularity-", "lxc.payload", NULL};
    if (strstr(name, "kubepods"))
        return OWNER_KUBERNETES;
    if (strcmp(name, "slurm") == 0 || (scan_prefix(name, "slurm_") && !ends_with(name, ".slice")) ||
        ends_with(name, "slurmstepd.scope"))
        return OWNER_SLURM;
    if (scan_has_item("pbspro pbs_jobs.service pbspro.service pbspro.slice", name))
        return OWNER_PBS;
    char stem[16];
    text_copy_plainly(stem, sizeof stem, name);
    stem[strcspn(stem, ".-_@")] = '\0';
    if (scan_has_item(daemons, stem))
        return OWNER_DAEMON;
    if (scan_has_item(containers, name) ||
        (name_starts_with(name, scopes) && !ends_with(name, ".service")))
        return OWNER_CONTAINER;
    return strcmp(name, "user.slice") == 0 ? OWNER_SESSION : OWNER_SYSTEM;
}

bool cgroup_may_hold_scheduler(const char *name)
{
    return ends_with(name, ".slice") && strcmp(name, "user.slice") != 0;
}

enum owner owner_of_program(const char *name)
{
    static const char daemons[] = "slurmd slurmstepd pbs_mom sbatchd sge_execd sge_shepherd "
                                  "condor_starter flux-shell mmfsd";
    return scan_has_item(daemons, name) ? OWNER_DAEMON : OWNER_SYSTEM;
}

bool node_has_scheduler(const struct probe *probe)
{
    return job_table_key(&probe_state(probe)->jobs) != MRT_NO_JOB_RECORDS;
}

unsigned owners_of_jobs(const struct probe *probe)
{
    const char *sessions = probe->settings->sessions;
    const bool by_scheduler = !sessions || strcmp(sessions, "auto") == 0;
    const bool sessions_are_jobs =
        by_scheduler ? !node_has_scheduler(probe) : strcmp(sessions, "jobs") == 0;
    return ~0U << (sessions_are_jobs ? OWNER_SESSION : OWNER_DAEMON);
}
