/* The files of a history, and the node that each is about, unless it says so itself. */
#ifndef TRAINER_IMPORT_FILES_H
#define TRAINER_IMPORT_FILES_H

#include "trainer/import/hints.h"

enum file_format { FORMAT_TABLE, FORMAT_PROMETHEUS, FORMAT_DCGMI };

struct history_file {
    char *path;
    char *header; /* the file that has the header: `path` again, or LDMS's separate one */
    char *name;   /* the path within the history, without a date and suffixes */
    char *node;
    char *source; /* the rest of the name, if only a part names the node; else null */
    enum file_format format;
    bool excluded;
};

struct history_files {
    struct history_file *all;
    size_t count;
};

/* `path` is a file or a folder. Free the list afterwards, also after a failure. */
bool history_files_list(struct history_files *files, const char *path, struct globs *exclude,
                        const char *node_in_name, struct error *err);
void history_files_free(struct history_files *files);

#endif
