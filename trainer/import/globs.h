/* The lists of names that --exclude and --device-column take. */
#ifndef TRAINER_IMPORT_GLOBS_H
#define TRAINER_IMPORT_GLOBS_H

#include <stdbool.h>
#include <stddef.h>

/* As they were typed: with commas between the names. */
struct glob_lists {
    const char *items[1];
    size_t count;
};

struct globs {
    struct glob {
        char *text, *pattern;
        bool used;
    } * all;
    size_t count;
};

struct globs globs_parse(const struct glob_lists *lists);
void globs_free(struct globs *globs);

/* Both ignore case. The second takes no wildcard. */
bool globs_match(struct globs *globs, const char *name);
bool globs_name(struct globs *globs, const char *name);

/* A glob that matched nothing is probably misspelt. */
void globs_warn_of_unused(const struct globs *globs, const char *flag);

/* For the importers' own lists, which have spaces between their globs. Returns the place of the
 * first that matches, from 1, or else 0. */
size_t glob_place(const char *list, const char *name);

#endif
