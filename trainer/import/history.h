/* History: a file, or a folder of files or of nodes' folders. docs/history.md has the forms. */
#ifndef TRAINER_IMPORT_HISTORY_H
#define TRAINER_IMPORT_HISTORY_H

#include "trainer/import/hints.h"
#include "trainer/import/stage.h"
#include "trainer/telemetry/dataset.h"

struct history_source {
    const char *path;
    const char *jobs; /* may be null */
    struct history_hints hints;
};

/* Close the stage afterwards, also after a failure. */
bool history_open(struct stage *stage, const struct history_source *source, struct error *err);

/* The median step between a node's samples; 0 if no node has two. */
int64_t history_interval(const struct stage *stage);

/* If the dataset has its metrics already, those are kept. Past its cap, this takes evenly spread
 * stretches of each node. */
bool history_to_dataset(struct stage *stage, struct dataset *dataset, struct error *err);

/* Fails if the history has none of a model's metrics, and warns if it lacks some. */
bool history_check_metrics(const struct stage *stage, const struct name_set *wanted,
                           struct error *err);

#endif
