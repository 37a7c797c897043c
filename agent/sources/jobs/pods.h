/* Kubernetes's pods, and which of them serve the node and are no jobs. */
#ifndef AGENT_SOURCES_JOBS_PODS_H
#define AGENT_SOURCES_JOBS_PODS_H

#include "agent/sources/core/probe.h"

#define POD_LOGS "var/log/pods"

enum { MOST_SERVICE_PODS = 128 };

struct service_pods {
    size_t count;
    uint64_t hashes[MOST_SERVICE_PODS]; /* of their UIDs */
};

/* Fills in the UID if the folder, in kubepods, is a pod's. */
bool pod_of_cgroup(const char *name, char id[JOB_ID_CHARS]);

/* Takes the name of a folder of logs, NAMESPACE_NAME_UID. Returns the UID if the pod is a service,
 * and otherwise null. */
const char *pod_service_id(const char *name);

/* There are none if the kubelet's logs cannot be listed. */
void service_pods_read(struct service_pods *services, struct probe *probe);
bool service_pods_have(const struct service_pods *services, const char *id);

/* Whether a cgroup's path leads through a pod that the source `jobs` has found to be a service. */
bool cgroup_is_of_service_pod(const struct probe *probe, const char *path);

#endif
