/* What comparing the fleet has found, and its wording. */
#ifndef TRAINER_PEERS_FINDING_H
#define TRAINER_PEERS_FINDING_H

#include "trainer/util/json.h"

#include <stdbool.h>

enum verdict_kind { VERDICT_STRAGGLER, VERDICT_HUNG, VERDICT_JOB_SLOWED, VERDICT_SHARED };

struct verdict {
    enum verdict_kind kind;
    size_t node_id;
    char node[256], job[256], gpu[24], address[24], metric[160]; /* empty where they do not apply */
    float observed, expected, deviations;
    size_t peers;             /* a straggler's; a job's nodes; or the jobs of a shared service */
    int64_t start_ms, end_ms; /* the end is that of its latest evidence */
    bool open;
};

const char *verdict_kind_name(enum verdict_kind kind);

/* As `picket stragglers` prints it. `end` is null while it is open, unless the time is `over`. */
json_t *verdict_to_json(const struct verdict *verdict, bool over);

#endif
