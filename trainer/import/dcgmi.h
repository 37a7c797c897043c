/* Imports a log of `dcgmi dmon`: a row for each GPU, and no times but those put before its lines.
 */
#ifndef TRAINER_IMPORT_DCGMI_H
#define TRAINER_IMPORT_DCGMI_H

#include "trainer/import/files.h"
#include "trainer/import/importer.h"

bool dcgmi_import(struct importer *importer, const struct history_file *file, struct error *err);

#endif
