/* What runs on the real node during one drill: a healthy job if a fault needs one, and the faults.
 */
#ifndef TRAINER_DRILL_WORKLOAD_H
#define TRAINER_DRILL_WORKLOAD_H

#include "common/files.h"
#include "trainer/drill/link.h"

enum { SCENE_MOST_CULPRITS = 16 };

struct scene {
    /* Set by the caller. The sizes are one fault's share. */
    const char *dir;
    int64_t memory_bytes, disk_bytes;
    int64_t fault_ms; /* the longest that a fault lasts */
    int64_t most_ms;  /* after which its processes end by themselves */
    struct link link;

    pid_t computer, talker; /* the job */
    pid_t culprits[SCENE_MOST_CULPRITS];
    size_t count;
};

/* Half of the CPUs that this process may use. */
int scene_workers(void);

bool scene_start_job(struct scene *scene, bool computes, bool talks, struct fault *why);

/* Runs stress-ng as a fault. The flags have spaces between them. */
bool scene_stress(struct scene *scene, struct fault *why, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Runs the function in a child, as a fault. */
bool scene_fork(struct scene *scene, void (*culprit)(const struct scene *scene), struct fault *why);

/* Fails if one of its processes has ended, since a miss would then mean nothing. */
bool scene_goes_on(const struct scene *scene, struct fault *why);

void scene_end(struct scene *scene);

#endif
