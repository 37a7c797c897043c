/* Imports the JSON that Prometheus's query_range returns. */
#ifndef TRAINER_IMPORT_PROMETHEUS_H
#define TRAINER_IMPORT_PROMETHEUS_H

#include "trainer/import/files.h"
#include "trainer/import/importer.h"

/* A file is parsed whole, into some twelve times its size. */
enum { PROMETHEUS_MAX_BYTES = 32 << 20 };

bool prometheus_import(struct importer *importer, const struct history_file *file,
                       struct error *err);

#endif
