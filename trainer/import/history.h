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
    size_t part, parts; /* unless these are 0, only that one of every so many files is read */
};

/* A hash of its files' names and sizes. 0 unless each is of another node, and each part has one. */
uint64_t history_hash_of_parts(const struct history_source *source);

/* Close the stage afterwards, also after a failure. */
bool history_open(struct stage *stage, const struct history_source *source, struct error *err);

/* The median step between a node's samples; 0 if no node has two. */
int64_t history_interval(const struct stage *stage);

/* Adds the metrics that have a reading. */
void history_seen_metrics(const struct stage *stage, struct name_set *metrics);

/* If the dataset has its metrics already, those are kept. Past its cap, this takes evenly spread
 * stretches of each node. */
bool history_to_dataset(struct stage *stage, struct dataset *dataset, struct error *err);

/* The two halves of that, for a stage that has only a part of the history. The dataset has the
 * metrics of all, in order. */
struct history_size {
    size_t rows, nodes;
};

bool history_collect(struct stage *stage, struct history_size whole, struct dataset *dataset,
                     struct error *err);
void history_note_spread(struct history_size whole, const struct dataset *dataset);

/* Fails if the history has none of a model's metrics, and warns if it lacks some. */
bool history_check_metrics(const struct stage *stage, const struct name_set *wanted,
                           struct error *err);

#endif
