/* Imports the JSON that Prometheus's query_range returns. */
#ifndef TRAINER_IMPORT_PROMETHEUS_H
#define TRAINER_IMPORT_PROMETHEUS_H

#include "trainer/import/stage.h"

enum {
    PROMETHEUS_MAX_BYTES = 32 << 20
}; /* a file is parsed whole, into some twelve times its size */

/* `node` is for series without a node's label, and `metric` for those without a name. */
bool prometheus_import(struct stage *stage, const char *path, const char *node, const char *metric,
                       struct error *err);

#endif
