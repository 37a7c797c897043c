/* No file on a node says what owns a pod. But the kubelet names each pod's logs after its
 * namespace, and the DaemonSets that run a cluster keep to a few of those. */
#include "agent/sources/jobs/pods.h"

#include <stdio.h>

#include "common/hash.h"

bool pod_of_cgroup(const char *name, char id[JOB_ID_CHARS])
{
    const char *start = scan_prefix(name, "pod") ? name + 3 : scan_past(name, "-pod");
    text_copy_plainly(id, JOB_ID_CHARS, start);
    id[strcspn(id, ".")] = '\0';
    for (char *c = id; *c; c++) /* systemd's slices have '_' for a pod's '-' */
        if (*c == ',' || *c == ' ' || *c == '_')
            *c = '-';
    return id[0] != '\0';
}

const char *pod_service_id(const char *name)
{
    static const char *const namespaces[] = {"kube-", "openshift-", "monitoring_", NULL};
    const char *pod = strchr(name, '_'), *id = strrchr(name, '_');
    if (pod == id)
        return NULL;
    const bool serves =
        name_starts_with(name, namespaces) || scan_past(name, "-system_") == pod + 1 ||
        scan_past(name, "-operator_") == pod + 1 || scan_prefix(pod, "_picket-agent-");
    return serves ? id + 1 : NULL;
}

void service_pods_read(struct service_pods *services, struct probe *probe)
{
    struct listing listing;
    services->count = 0;
    probe_list(probe, &listing, POD_LOGS);
    for (const char *name;
         services->count < MOST_SERVICE_PODS && (name = listing_next(&listing));) {
        const char *id = pod_service_id(name);
        if (id)
            services->hashes[services->count++] = hash_fnv1a(id, strlen(id));
    }
}

bool service_pods_have(const struct service_pods *services, const char *id)
{
    const uint64_t hash = hash_fnv1a(id, strlen(id));
    for (size_t i = 0; i < services->count; i++)
        if (services->hashes[i] == hash)
            return true;
    return false;
}

bool cgroup_is_of_service_pod(const struct probe *probe, const char *path)
{
    char copy[sizeof probe->dir], *rest = copy, id[JOB_ID_CHARS];
    snprintf(copy, sizeof copy, "%s", path);
    for (const char *name; (name = strsep(&rest, "/"));)
        if (pod_of_cgroup(name, id))
            return job_table_is_service(&probe_state(probe)->jobs, id);
    return false;
}
