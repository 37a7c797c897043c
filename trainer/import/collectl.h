/* What the comments above a plot file of collectl say. Its rows are an ordinary table. */
#ifndef TRAINER_IMPORT_COLLECTL_H
#define TRAINER_IMPORT_COLLECTL_H

struct collectl_preamble {
    char host[256];
    char zone[8]; /* such as +0100; empty where the local zone will do */
};

/* Both are empty for any other file. */
struct collectl_preamble collectl_preamble(const char *path);

#endif
