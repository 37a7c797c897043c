/* Imports one file of tables: plain CSV, and that of LDMS, nvidia-smi, collectl and InfluxDB. */
#ifndef TRAINER_IMPORT_CSV_H
#define TRAINER_IMPORT_CSV_H

#include "trainer/import/files.h"
#include "trainer/import/importer.h"
#include "trainer/import/layout.h"

/* `layout` is the first table's, and follows the file to the others. */
bool csv_import(struct importer *importer, const struct history_file *file, struct layout *layout,
                struct error *err);

#endif
