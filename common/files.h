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

/* The same for what open returned, which it closes. */
bool file_read_opened(int fd, const char *path, size_t limit, struct blob *blob, struct error *err);

/* Whether the descriptor is of the file that is now at `path`. AT_FDCWD is the working folder. */
bool file_is_at(int fd, const char *path);

/* Whether an errno means that the file system or the quota is full. */
bool file_lacks_space(int error);

bool file_starts_with(int fd, const char *start);

/* What root makes at `path`, in a folder of another account's, becomes that account's: otherwise a
 * service could not read what an administrator's command has left in its folder. */
void file_give_to_folder_owner(int fd, const char *path);

/* For a file that is to be renamed to `path`: gives it the mode of the one that is there, and its
 * owner as far as this user may. If there is none: `mode`, and file_give_to_folder_owner. */
bool file_take_after(int fd, const char *path, mode_t mode);

/* For a lock, or a full file system, where a file cannot be replaced: opens it for writing over it,
 * or makes it as file_take_after would. Refuses a link, which another user may have planted.
 * Returns -1 with errno set. */
int file_open_in_place(const char *path, mode_t mode);

/* Renames, and syncs the folder so that a power cut does not undo that. Sets errno on failure. */
bool file_rename(const char *from, const char *to);

/* Writes beside `path`, syncs, and renames, with file_take_after. A link is replaced, and never
 * followed; for a path that a user has named, see output.h. Sets errno too. */
bool file_replace(const char *path, const void *bytes, size_t size, mode_t mode, struct error *err);

/* Sets errno on failure. */
bool file_write_all(int fd, const void *bytes, size_t size);

/* Makes the folder, with `mode`, and its parents. One that exists is fine. */
bool file_make_dirs(const char *path, mode_t mode, struct error *err);

#endif
