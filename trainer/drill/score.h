/* Whether what was found answers a fault, and the scorecard that comes of it. */
#ifndef TRAINER_DRILL_SCORE_H
#define TRAINER_DRILL_SCORE_H

#include <jansson.h>

#include "trainer/drill/faults.h"

struct score {
    const struct drill *drill;
    bool control; /* the fault was left out, so any finding is a false alert */
    bool found, explained;
    int64_t delay_ms;
    char kind[32], severity[16], process[32], explanation[200];
};

/* Takes in those of the findings that opened after `since_ms`, on the wall clock. */
void score_findings(struct score *score, const json_t *findings, int64_t since_ms);

/* A row of the scorecard. `round` names the faults that were injected together. */
json_t *score_row(const struct score *score, const char *round);

void score_print(const json_t *rows, bool json);

#endif
