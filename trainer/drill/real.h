/* Faults on the real node. The first eight are the kinds of HPAS (Ates et al., ICPP'19). */
#ifndef TRAINER_DRILL_REAL_H
#define TRAINER_DRILL_REAL_H

#include "trainer/drill/workload.h"

bool occupy_cpus(struct scene *scene, struct fault *why);
bool thrash_cache(struct scene *scene, struct fault *why);
bool stream_memory(struct scene *scene, struct fault *why);
bool eat_memory(struct scene *scene, struct fault *why);
bool leak_memory(struct scene *scene, struct fault *why);
bool flood_link(struct scene *scene, struct fault *why);
bool churn_files(struct scene *scene, struct fault *why);
bool write_disk(struct scene *scene, struct fault *why);
bool hang_job(struct scene *scene, struct fault *why);
bool throttle_job(struct scene *scene, struct fault *why);
bool lose_packets(struct scene *scene, struct fault *why);
bool cut_link(struct scene *scene, struct fault *why);

#endif
