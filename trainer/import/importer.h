/* What the readers of all formats share while one history is read. */
#ifndef TRAINER_IMPORT_IMPORTER_H
#define TRAINER_IMPORT_IMPORTER_H

#include <jansson.h>

#include "trainer/import/hints.h"
#include "trainer/import/stage.h"

#define NOT_A_METRIC UINT32_MAX

struct importer {
    struct stage *stage;
    const struct history_hints *hints;
    struct globs exclude, device_columns;
    bool found_node_column;
    json_t *metrics; /* the stage's number for each name */
    json_t *cards;   /* for each node, the number that each of its GPUs was given */
    json_t *warned;
    struct reading *readings; /* of the row in hand */
    size_t count, room;
};

void importer_open(struct importer *importer, struct stage *stage,
                   const struct history_hints *hints);
void importer_close(struct importer *importer);

/* Whether --exclude names this column or metric, with or without its unit and labels. */
bool importer_excludes(struct importer *importer, const char *name);

/* The number of name{labels}, or NOT_A_METRIC if that is excluded. `labels` may be empty. */
bool importer_metric(struct importer *importer, const char *name, const char *labels,
                     uint32_t *metric, struct error *err);

/* Adds to the row in hand, unless it is NOT_A_METRIC. A missing value is NaN. */
void importer_put(struct importer *importer, uint32_t metric, double value);

/* Stages the row in hand, if anything was put. */
bool importer_end_row(struct importer *importer, const char *node, int64_t time_ms,
                      struct error *err);

/* True the first time only, so that a thousand files do not give a thousand warnings. */
bool importer_is_news(struct importer *importer, const char *subject);

#endif
