/* Turns one node's past into a case's values. Nothing here reads past the cut. */
#ifndef TRAINER_FORECAST_FEATURES_H
#define TRAINER_FORECAST_FEATURES_H

#include "trainer/forecast/cases.h"

enum { NODE_MOST_UNITS = 2 * FEED_MAX_GPUS };

struct unit_past {
    struct gpu_name name;
    size_t position;            /* that of the GPU that it replaced, if any */
    int64_t first_ms, last_ms;  /* when it was seen */
    int64_t since_ms, until_ms; /* before and after, another GPU had its slot */
    float *steps;               /* [steps][channels], from `grid_ms` */
    uint16_t *counts;           /* of the values that each is the mean of */
};

struct node_past {
    const struct cases *cases;
    int64_t grid_ms;
    size_t steps;
    const struct failure *failures;
    size_t failure_count;
    struct unit_past units[NODE_MOST_UNITS];
    size_t unit_count;
    int64_t last_ms; /* when any of them was seen */
};

bool failure_is_of(const struct failure *failure, const struct unit_past *unit);

/* Fills the last channel with what the built-in detector makes of the others. */
void features_score(const struct node_past *past, struct unit_past *unit);

/* Whether it is up at the cut, and with telemetry, has a window with samples and no failure. */
bool features_can_judge(const struct node_past *past, size_t unit, int64_t cut_ms);

void features_fill(const struct node_past *past, size_t unit, int64_t cut_ms, float *values);

#endif
