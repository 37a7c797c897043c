/* What runs on the real node during one drill: a healthy job if a fault needs one, and the faults.
 */
#ifndef TRAINER_DRILL_WORKLOAD_H
#define TRAINER_DRILL_WORKLOAD_H

#include "common/files.h"
#include "trainer/drill/link.h"

enum { WORKLOAD_MOST_INJECTORS = 16 };

struct workload {
    /* Set by the caller. The sizes are one fault's share. */
    const char *dir;
    int64_t memory_bytes, disk_bytes;
    int64_t fault_ms; /* the longest that a fault lasts */
    int64_t most_ms;  /* after which its processes end by themselves */
    struct link link;

    pid_t computer, talker; /* the job */
    pid_t injectors[WORKLOAD_MOST_INJECTORS];
    size_t count;
};

/* Half of the CPUs that this process may use. */
int workload_workers(void);

bool workload_start_job(struct workload *workload, bool computes, bool talks, struct error *err);

/* Runs stress-ng as a fault. The flags have spaces between them. */
bool workload_stress(struct workload *workload, struct error *err, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Runs the function in a child, as a fault. */
bool workload_fork(struct workload *workload, void (*injector)(const struct workload *workload),
                   struct error *err);

/* Fails if one of its processes has ended, since a miss would then mean nothing. */
bool workload_goes_on(const struct workload *workload, struct error *err);

void workload_end(struct workload *workload);

#endif
