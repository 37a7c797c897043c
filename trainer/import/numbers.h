/* Numbers as people and spreadsheets write them. */
#ifndef TRAINER_IMPORT_NUMBERS_H
#define TRAINER_IMPORT_NUMBERS_H

#include <stdbool.h>

/* An empty cell, NaN, NA, null and the like, or nvidia-smi's reason in brackets. */
bool number_is_missing(const char *cell);

/* Up to three digits, which a spreadsheet may follow with .0; or the -1 that stands for all. */
bool number_is_index(const char *cell);

/* `mark` is the decimal mark, '.' or ','. The other one, a space or an apostrophe may group the
 * thousands. */
bool number_parse(const char *cell, char mark, double *number);

#endif
