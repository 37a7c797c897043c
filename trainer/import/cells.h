/* Splits a delimited text file into rows of trimmed cells. */
#ifndef TRAINER_IMPORT_CELLS_H
#define TRAINER_IMPORT_CELLS_H

#include <stddef.h>

#include "common/error.h"

enum { CELLS_MAX_ROW_BYTES = 1 << 20 };

struct row {
    char **cells;
    size_t count; /* without empty cells at the end */
    size_t line;
};

/* Empty past the row's end. */
static inline const char *row_cell(const struct row *row, size_t index)
{
    return index < row->count ? row->cells[index] : "";
}

enum visit { VISIT_ON, VISIT_STOP, VISIT_FAILED };

typedef enum visit row_visitor(void *context, const struct row *row, struct error *err);

/* Visits each row that is not empty. A visitor's fault gets the file and line put before it. */
bool cells_read(const char *path, char delimiter, row_visitor *visit, void *context,
                struct error *err);

#endif
