/* Finds a CSV file's delimiter and header, and what each of its columns is. */
#ifndef TRAINER_HISTORY_LAYOUT_H
#define TRAINER_HISTORY_LAYOUT_H

#include "trainer/history/cells.h"

struct layout {
    char delimiter;
    size_t header_line;
    char **names;
    size_t columns;
    size_t time_column;
    bool *is_text; /* by column: its first rows hold words, and no number */
};

bool layout_find(struct layout *layout, const char *path, struct fault *why);
void layout_free(struct layout *layout);

#endif
