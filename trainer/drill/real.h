/* Faults on the real node. The first eight are the kinds of HPAS (Ates et al., ICPP'19). */
#ifndef TRAINER_DRILL_REAL_H
#define TRAINER_DRILL_REAL_H

#include "trainer/drill/workload.h"

bool occupy_cpus(struct workload *workload, struct error *err);
bool thrash_cache(struct workload *workload, struct error *err);
bool stream_memory(struct workload *workload, struct error *err);
bool eat_memory(struct workload *workload, struct error *err);
bool leak_memory(struct workload *workload, struct error *err);
bool flood_link(struct workload *workload, struct error *err);
bool churn_files(struct workload *workload, struct error *err);
bool write_disk(struct workload *workload, struct error *err);
bool hang_job(struct workload *workload, struct error *err);
bool throttle_job(struct workload *workload, struct error *err);
bool lose_packets(struct workload *workload, struct error *err);
bool cut_link(struct workload *workload, struct error *err);

#endif
