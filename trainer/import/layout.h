/* Finds a CSV file's delimiter and header, and what each of its columns is. */
#ifndef TRAINER_IMPORT_LAYOUT_H
#define TRAINER_IMPORT_LAYOUT_H

#include <stdint.h>

#include "common/cells.h"

#define NO_COLUMN SIZE_MAX

struct layout {
    char delimiter;
    size_t header_line;
    char **names;
    size_t columns;
    size_t time_column;
    size_t date_column, node_column; /* or NO_COLUMN */
    bool *is_text;                   /* by column: its first rows hold words, and no number */
};

bool layout_find(struct layout *layout, const char *path, struct error *err);
void layout_free(struct layout *layout);

/* The column with the earliest of the names, which end with null. */
size_t layout_find_column(const struct row *row, const char *const *names);

/* Whether the column holds a time, a name or an ID, and so no metric. */
bool layout_is_bookkeeping(const struct layout *layout, size_t column);

#endif
