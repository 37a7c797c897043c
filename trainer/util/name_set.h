/* A set of metric names. Case does not tell names apart; the first spelling is kept. */
#ifndef TRAINER_UTIL_NAME_SET_H
#define TRAINER_UTIL_NAME_SET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NAME_NOT_FOUND SIZE_MAX

/* Starts zeroed. */
struct name_set {
    char **names;
    size_t count;
};

size_t name_set_find(const struct name_set *metrics, const char *name);

/* Returns the name's index, new or not. */
size_t name_set_add(struct name_set *metrics, const char *name);

/* From and to a run of NUL-terminated names. The caller frees the run. */
void name_set_add_run(struct name_set *metrics, const char *run, size_t bytes);
char *name_set_to_run(const struct name_set *metrics, size_t *bytes);

/* Alphabetical, so that the order of a file's columns changes nothing. */
void name_set_sort(struct name_set *metrics);

void name_set_keep(struct name_set *metrics, const bool *wanted);
void name_set_free(struct name_set *metrics);

#endif
