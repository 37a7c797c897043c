/* Whether a column tells apart rows that were taken together, as those of a node's GPUs are. */
#ifndef TRAINER_IMPORT_SIBLINGS_H
#define TRAINER_IMPORT_SIBLINGS_H

#include "trainer/import/columns.h"

enum siblings {
    SIBLINGS_NONE,
    SIBLINGS_FEW,  /* it does, with the same few values each time */
    SIBLINGS_MANY, /* it does, with ever new ones */
};

/* Compares only rows that agree in the table's tags so far. With NO_COLUMN, all rows differ. It may
 * read on in the file, if that is sorted by this column. */
enum siblings siblings_in(const struct table *table, const struct head *head, size_t column);

#endif
