/* Finds a CSV file's delimiter and header, and tells its samples from its other rows. */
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
    size_t date_column; /* or NO_COLUMN */
};

bool layout_find(struct layout *layout, const char *path, struct error *err);

/* For a table whose header has one of `names`, of which the first is the time. Where there is
 * none, this succeeds with no columns. */
bool layout_find_by(struct layout *layout, const char *path, const char *names, struct error *err);

void layout_free(struct layout *layout);

/* The column with the earliest of the names, which have spaces between them. */
size_t layout_column(const struct layout *layout, const char *names);

/* A column's name without the '#' that starts the headers of LDMS, sadf and collectl. */
const char *layout_name(const struct layout *layout, size_t column);

enum row_kind {
    ROW_SAMPLE,
    ROW_ASIDE,  /* a title, a comment, or the same header again */
    ROW_HEADER, /* of another table */
};

enum row_kind layout_row_kind(const struct layout *layout, const struct row *row);

/* Goes on with the table that this row heads. */
void layout_take_header(struct layout *layout, const struct row *row);

struct cell_copy {
    char text[96];
};

/* A row's time. A date and a time of day in two columns are joined, and get the `zone`. */
struct cell_copy layout_time(const struct layout *layout, const struct row *row, const char *zone);

enum { HEAD_ROWS = 200 };

/* Copies of a table's first rows. Starts zeroed. */
struct head {
    struct row rows[HEAD_ROWS];
    size_t count;
};

/* Returns whether there is room for another. */
bool head_add(struct head *head, const struct row *row);
void head_clear(struct head *head);

#endif
