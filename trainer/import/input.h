/* Reads a text file, which gzip may have packed. */
#ifndef TRAINER_IMPORT_INPUT_H
#define TRAINER_IMPORT_INPUT_H

#include "common/cells.h"

/* Null, with errno set, on failure. */
FILE *input_open(const char *path);

/* The first bytes, by which a format is known. Empty if the file cannot be read. */
struct opening {
    char text[4096];
};

struct opening input_opening(const char *path);

/* As cells_read. With ' ' for the delimiter, a run of spaces counts once. */
bool input_rows(const char *path, char delimiter, row_visitor *visit, void *context,
                struct error *err);

/* The same for the pass that takes the samples, which warns of a packed file that breaks off. */
bool input_samples(const char *path, char delimiter, row_visitor *visit, void *context,
                   struct error *err);

#endif
