/* The trainer's inputs are capped, so running out of memory is not a state to recover from: these
 * exit with a message instead. */
#ifndef TRAINER_UTIL_ALLOC_H
#define TRAINER_UTIL_ALLOC_H

#include <stddef.h>

void *must_exist(void *allocated) __attribute__((returns_nonnull));

/* Zeroed. */
void *must_alloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *must_resize(void *array, size_t count, size_t size) __attribute__((returns_nonnull));
char *must_copy(const char *string) __attribute__((returns_nonnull));

/* Makes room for one more than `count` items, by doubling. */
void *must_grow(void *array, size_t count, size_t size) __attribute__((returns_nonnull));

#define NEW(pointer, count) ((pointer) = must_alloc(count, sizeof *(pointer)))

/* The new last item of an array that only ever grew this way. */
#define APPEND(array, count)                                                                       \
    (*((array) = must_grow(array, count, sizeof *(array)), &(array)[(count)++]))

#endif
