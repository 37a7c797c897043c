/* A set of metric names. Case does not tell names apart; the first spelling is kept. */
#ifndef TRAINER_UTIL_NAME_SET_H
#define TRAINER_UTIL_NAME_SET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define METRIC_NOT_FOUND SIZE_MAX

/* Starts zeroed. */
struct metrics {
    char **names;
    size_t count;
};

size_t metrics_find(const struct metrics *metrics, const char *name);

/* Returns the name's index, new or not. */
size_t metrics_add(struct metrics *metrics, const char *name);

/* From and to a run of NUL-terminated names. The caller frees the run. */
void metrics_add_run(struct metrics *metrics, const char *run, size_t bytes);
char *metrics_to_run(const struct metrics *metrics, size_t *bytes);

/* Alphabetical, so that the order of a file's columns changes nothing. */
void metrics_sort(struct metrics *metrics);

void metrics_keep(struct metrics *metrics, const bool *wanted);
void metrics_free(struct metrics *metrics);

#endif
