/* Finds the node in a file's name: n1.csv, n1/march.csv, ipmi_n1.csv or ipmi/n1.csv. */
#ifndef TRAINER_IMPORT_FILE_NAMES_H
#define TRAINER_IMPORT_FILE_NAMES_H

#include "trainer/import/files.h"

/* A copy without the suffix, a .gz, and a date before them. */
char *file_name_shorten(const char *name);

/* Sets each file's node and source, by the pattern or, if that is null, by the files' columns. */
bool file_names_give_nodes(struct history_files *files, const char *pattern, struct error *err);

#endif
