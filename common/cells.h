/* Splits a delimited text file into rows of trimmed cells. */
#ifndef COMMON_CELLS_H
#define COMMON_CELLS_H

#include <stdio.h>

#include "common/error.h"

enum { CELLS_MAX_ROW_BYTES = 1 << 20 };

struct row {
    char **cells;
    size_t count; /* without empty cells at the end */
    size_t line;
    size_t width; /* the number of cells, with the empty ones at the end */
};

/* Empty past the row's end. */
static inline const char *row_cell(const struct row *row, size_t index)
{
    return index < row->count ? row->cells[index] : "";
}

enum visit { VISIT_ON, VISIT_STOP, VISIT_FAILED };

typedef enum visit row_visitor(void *context, const struct row *row, struct error *err);

/* Visits each row that is not empty. A visitor's error gets the file and line put before it. */
bool cells_read(const char *path, char delimiter, row_visitor *visit, void *context,
                struct error *err);

/* The same for a file that is open. `name` is for messages. */
bool cells_read_file(FILE *file, const char *name, char delimiter, row_visitor *visit,
                     void *context, struct error *err);

#endif
