/* Whole files, read with a limit and written all or nothing. */
#ifndef COMMON_FILES_H
#define COMMON_FILES_H

#include <limits.h>
#include <stdint.h>
#include <sys/types.h>

#include "common/error.h"

/* From malloc, with a NUL after the last byte. */
struct blob {
    uint8_t *bytes;
    size_t size;
};

struct path {
    char text[PATH_MAX];
};

/* A path that is too long stays too long, so that opening it fails. */
struct path path_join(const char *dir, const char *name);

/* "cannot VERB PATH: reason", from errno, with a remedy to match. */
void file_error(struct error *err, const char *verb, const char *path);
#define FAIL_FILE(err, verb, path) (file_error(err, verb, path), false)

bool file_read(const char *path, size_t limit, struct blob *blob, struct error *err);

/* Writes beside `path`, syncs, and renames. */
bool file_replace(const char *path, const void *bytes, size_t size, mode_t mode, struct error *err);

/* Sets errno on failure. */
bool file_write_all(int fd, const void *bytes, size_t size);

/* Makes the folder, with `mode`, and its parents. One that exists is fine. */
bool file_make_dirs(const char *path, mode_t mode, struct error *err);

#endif
