/* Imports one CSV file of samples. */
#ifndef TRAINER_IMPORT_CSV_H
#define TRAINER_IMPORT_CSV_H

#include "trainer/import/stage.h"
#include "trainer/import/times.h"

/* What the operator has settled. Zero leaves it to the file. */
struct csv_hints {
    enum date_order date_order;
    char decimal_mark;
};

/* `node` is for a file without a node column. */
bool csv_import(struct stage *stage, const char *path, const char *node, struct csv_hints hints,
                struct error *err);

#endif
