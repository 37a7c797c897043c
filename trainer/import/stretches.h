/* A history as stretches, cut at the multiples of `length_ms`. */
#ifndef TRAINER_IMPORT_STRETCHES_H
#define TRAINER_IMPORT_STRETCHES_H

#include "trainer/import/stage.h"
#include "trainer/telemetry/stretch.h"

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

/* Those of all nodes that have a job, in time order. Their `id` is the node's place in the stage.
 */
bool stretches_visit_by_time(struct stretches *feed, stretch_visitor *visit, void *context,
                             struct error *err);

#endif
