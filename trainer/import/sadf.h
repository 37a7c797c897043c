/* Imports what sysstat's `sadf -d` writes: reports one below the other or, with -h, side by side.
 */
#ifndef TRAINER_IMPORT_SADF_H
#define TRAINER_IMPORT_SADF_H

#include "trainer/import/importer.h"
#include "trainer/import/layout.h"

bool sadf_wrote(const struct layout *layout);

/* `layout` is the first report's, and follows the file to the others. */
bool sadf_import(struct importer *importer, const char *path, struct layout *layout,
                 struct error *err);

#endif
