/* The fleet's telemetry as means over stretches of time, alike from the store and from history. */
#ifndef TRAINER_PEERS_FEED_H
#define TRAINER_PEERS_FEED_H

#include "trainer/import/stage.h"
#include "trainer/store/store.h"

enum { FEED_MAX_GPUS = 32 };

/* The metrics that a node has once, and those that each of its GPUs has. */
struct columns {
    struct name_set node, gpu;
};

struct gpu_name {
    char label[24], address[24], uuid[48]; /* history knows only the label */
};

/* For qsort. */
int gpu_names_by_label(const void *a, const void *b);

/* One node's. It lasts as long as the visit. */
struct stretch {
    size_t id; /* small, and the node's own */
    const char *node;
    int64_t start_ms, end_ms;
    const char *job; /* empty unless just one ran, and all the time */
    float score;     /* the highest; NaN if there is none */
    const float *values;
    size_t gpus;
    const struct gpu_name *gpu_names;
    const float *gpu_values; /* [gpus][columns.gpu] */
};

typedef void stretch_visitor(void *context, const struct stretch *stretch);

static inline void columns_free(struct columns *columns)
{
    name_set_free(&columns->node);
    name_set_free(&columns->gpu);
}

/* The store's summaries. After each call, check its `sql`. */
struct summaries {
    struct store *store;
    struct columns columns;
    struct known_schema *schemas;
    size_t schema_count;
};

void summaries_open(struct summaries *feed, struct store *store);
void summaries_close(struct summaries *feed);

/* Whether agents have come with other metrics since it was opened. */
bool summaries_are_outdated(const struct summaries *feed);

/* Those that start from `from_ms` to before `to_ms`, each node's in time order. `node` is a row of
 * the table; 0 stands for all that sample at `interval_ms`. */
struct summary_range {
    int64_t from_ms, to_ms, node, interval_ms;
    bool drills; /* also those that a drill touched */
};

void summaries_visit(struct summaries *feed, struct summary_range range, stretch_visitor *visit,
                     void *context);

/* A history, cut at the multiples of `length_ms`. */
struct stretches {
    struct stage *stage;
    int64_t length_ms;
    struct columns columns;
    struct gpu_name gpu_names[FEED_MAX_GPUS];
    size_t gpus;
    size_t *cells; /* for each of the stage's metrics, its place in values and gpu_values */
};

void stretches_open(struct stretches *feed, struct stage *stage, int64_t length_ms);
void stretches_close(struct stretches *feed);

/* In time order. Each has all of the feed's GPUs, and gpu_values straight after values. */
bool stretches_visit(struct stretches *feed, const struct staged_node *node, stretch_visitor *visit,
                     void *context, struct error *err);

#endif
