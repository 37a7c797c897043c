/* The lists of names that --exclude and --device-column take. */
#ifndef TRAINER_IMPORT_GLOBS_H
#define TRAINER_IMPORT_GLOBS_H

#include "common/options.h"

struct globs {
    struct glob {
        char *text, *pattern;
        bool used;
    } * all;
    size_t count;
};

/* Each item may have several, with commas between. */
struct globs globs_parse(const struct option_list *lists);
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
