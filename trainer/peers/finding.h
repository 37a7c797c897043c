/* What comparing the fleet has found, and its wording. */
#ifndef TRAINER_PEERS_FINDING_H
#define TRAINER_PEERS_FINDING_H

#include "trainer/util/json.h"

#include <stdbool.h>

enum peer_finding_kind { PEER_STRAGGLER, PEER_HUNG, PEER_JOB_SLOWED, PEER_SHARED };

struct peer_finding {
    enum peer_finding_kind kind;
    size_t node_id;
    char node[256], job[256], gpu[24], address[24], metric[160]; /* empty where they do not apply */
    float observed, expected, deviations;
    size_t peers;             /* a straggler's; a job's nodes; or the jobs of a shared service */
    int64_t start_ms, end_ms; /* the end is that of its latest evidence */
    bool open;
};

const char *peer_finding_kind_name(enum peer_finding_kind kind);

/* As `picket stragglers` prints it. `end` is null while it is open, unless the time is `over`. */
json_t *peer_finding_to_json(const struct peer_finding *finding, bool over);

#endif
