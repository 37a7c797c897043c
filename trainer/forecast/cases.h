/* What the forecast learns from and ranks. A unit is a GPU, or a node where failures name no GPUs.
 * A case is what was known of a unit at a cut in time, and whether it failed within the horizon. */
#ifndef TRAINER_FORECAST_CASES_H
#define TRAINER_FORECAST_CASES_H

#include "trainer/forecast/failures.h"
#include "trainer/import/stretches.h"
#include "trainer/store/summaries.h"

enum { WINDOW_STEPS = 18, CASES_MOST_CHANNELS = 24 };

/* A case's values are these, then the statistics of each channel, then the window's steps. Counts
 * and hours are taken as log(1 + x). */
enum fact {
    FACT_FAILURES_2D, /* counts that decay over that time */
    FACT_FAILURES_14D,
    FACT_FAILURES_90D,
    FACT_FAILURES,
    FACT_DOWNTIME,   /* of the last failure */
    FACT_IN_SERVICE, /* since that was mended, or since the unit was first seen */
    FACT_NEIGHBOURS, /* failures of the node's other GPUs, over 14 days */
    FACT_AGE,
    FACT_POSITION,
    FACT_GPUS,
    FACT_COUNT,
};

enum statistic {
    STATISTIC_MEAN,
    STATISTIC_HIGHEST,
    STATISTIC_DEVIATION,
    STATISTIC_SLOPE,
    STATISTIC_CHANGE, /* from the three horizons before the window */
    STATISTIC_GAP,    /* from the node's other GPUs */
    STATISTIC_COUNT,
};

struct unit {
    const char *node;
    struct gpu_name gpu; /* all empty for a node */
};

struct forecast_case {
    uint32_t unit, cut;
    float weight; /* how many it stands for: past a cap, those that did not fail are sampled */
    bool fails;
    float *values; /* NaN for what is missing */
};

struct cases {
    int64_t horizon_ms, step_ms, spacing_ms;
    int64_t first_cut_ms, now_ms;
    size_t cuts;              /* whose outcome is known. One more, the last, is now */
    struct name_set channels; /* none without telemetry; otherwise the anomaly score is the last */
    bool of_gpus;
    size_t failures; /* that fell on a unit */
    struct unit *units;
    size_t unit_count;
    struct forecast_case *all; /* by cut */
    size_t count;
    size_t *starts; /* of each cut in `all`, and the end */
};

static inline size_t cases_features(const struct cases *c)
{
    return FACT_COUNT + STATISTIC_COUNT * c->channels.count;
}

/* A step has the channels, and then the failures in as many horizons back. */
static inline size_t cases_step_width(const struct cases *c)
{
    return c->channels.count + 1;
}

static inline size_t cases_width(const struct cases *c)
{
    return cases_features(c) + WINDOW_STEPS * cases_step_width(c);
}

static inline int64_t cases_time(const struct cases *c, size_t cut)
{
    return cut == c->cuts ? c->now_ms : c->first_cut_ms + (int64_t)cut * c->spacing_ms;
}

/* Where cases come from. */
struct origin {
    const struct failures *failures;
    json_t *fleet;       /* its keys are the nodes; they must outlast the cases */
    struct stage *stage; /* telemetry from one of these two, or none */
    struct store *store;
    bool (*should_stop)(void); /* may be null */
};

/* Free them afterwards, also after a failure. */
bool cases_gather(struct cases *cases, const struct origin *origin, int64_t horizon_ms,
                  struct error *err);
void cases_free(struct cases *cases);

#endif
