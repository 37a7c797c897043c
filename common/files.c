#include "common/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct path path_join(const char *dir, const char *name)
{
    struct path path;
    const size_t length = strlen(dir);
    const char *slash = length && dir[length - 1] == '/' ? "" : "/";
    if (snprintf(path.text, sizeof path.text, "%s%s%s", dir, slash, name) >= (int)sizeof path.text)
        memset(path.text + sizeof path.text - 2 - NAME_MAX, '.', NAME_MAX + 1);
    return path;
}

void file_error(struct error *err, const char *verb, const char *path)
{
    const int error = errno;
    const char *remedy = "check the path";
    if (error == EACCES || error == EPERM || error == EROFS)
        remedy = "check the permissions, or choose another path";
    else if (file_lacks_space(error) || error == EFBIG)
        remedy = "free some space, or choose another path";
    error_set(err, remedy, "cannot %s %.300s: %s", verb, path, strerror(error));
    errno = error;
}

static bool read_open_file(int fd, const char *path, size_t limit, struct blob *blob,
                           struct error *err)
{
    struct stat about;
    if (fstat(fd, &about) != 0)
        return FAIL_FILE(err, "read", path);
    size_t room = (uint64_t)about.st_size > limit ? limit : (size_t)about.st_size;
    while ((uint64_t)about.st_size <= limit && blob->size <= limit) { /* a pipe has no size */
        if (!blob->bytes || blob->size == room) {
            room = (blob->bytes ? 2 * room : room) + 256;
            uint8_t *grown = realloc(blob->bytes, room + 1);
            if (!grown)
                return FAIL_FILE(err, "read", path);
            blob->bytes = grown;
        }
        const ssize_t got = read(fd, blob->bytes + blob->size, room - blob->size);
        if (got < 0 && errno != EINTR)
            return FAIL_FILE(err, "read", path);
        if (got == 0) {
            blob->bytes[blob->size] = '\0';
            return true;
        }
        blob->size += got > 0 ? (size_t)got : 0;
    }
    return FAIL(err, "check that it is the right file", "%.300s is over the limit of %zu bytes",
                path, limit);
}

bool file_read(const char *path, size_t limit, struct blob *blob, struct error *err)
{
    return file_read_opened(open(path, O_RDONLY | O_CLOEXEC), path, limit, blob, err);
}

bool file_read_opened(int fd, const char *path, size_t limit, struct blob *blob, struct error *err)
{
    *blob = (struct blob){0};
    if (fd < 0)
        return FAIL_FILE(err, "read", path);
    const bool ok = read_open_file(fd, path, limit, blob, err);
    close(fd);
    if (!ok) {
        free(blob->bytes);
        *blob = (struct blob){0};
    }
    return ok;
}

bool file_is_at(int fd, const char *path)
{
    struct stat held, named;
    return fstatat(fd, "", &held, AT_EMPTY_PATH) == 0 && stat(path, &named) == 0 &&
           held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

bool file_lacks_space(int error)
{
    return error == ENOSPC || error == EDQUOT;
}

bool file_starts_with(int fd, const char *start)
{
    char chunk[256];
    const size_t length = strlen(start);
    for (size_t at = 0; at < length; at += sizeof chunk) {
        const size_t size = length - at < sizeof chunk ? length - at : sizeof chunk;
        if (pread(fd, chunk, size, (off_t)at) != (ssize_t)size ||
            memcmp(chunk, start + at, size) != 0)
            return false;
    }
    return true;
}

static struct path folder_of(const char *path)
{
    struct path folder;
    const char *slash = strrchr(path, '/');
    snprintf(folder.text, sizeof folder.text, "%.*s.", slash ? (int)(slash - path) + 1 : 0, path);
    return folder;
}

void file_give_to_folder_owner(int fd, const char *path)
{
    struct stat file, folder;
    if (fstat(fd, &file) != 0 || file.st_uid != 0 || stat(folder_of(path).text, &folder) != 0 ||
        folder.st_uid == 0 || folder.st_mode & S_ISVTX)
        return;
    const int refused_on_some_mounts = fchown(fd, folder.st_uid, folder.st_gid);
    (void)refused_on_some_mounts;
}

/* The mode comes first, since it takes another right to set that of another's file. */
bool file_take_after(int fd, const char *path, mode_t mode)
{
    struct stat old, fresh;
    if (stat(path, &old) != 0 || !S_ISREG(old.st_mode)) {
        const bool ok = fchmod(fd, mode) == 0;
        file_give_to_folder_owner(fd, path);
        return ok;
    }
    if (fstat(fd, &fresh) != 0)
        return false;
    /* What one group might do is not for another. */
    const bool same_group = fresh.st_gid == old.st_gid || fchown(fd, (uid_t)-1, old.st_gid) == 0;
    return fchmod(fd, old.st_mode & (same_group ? 0777 : 0707)) == 0 &&
           (fresh.st_uid == old.st_uid || fchown(fd, old.st_uid, (gid_t)-1) == 0 ||
            errno == EPERM || errno == EINVAL);
}

int file_open_in_place(const char *path, mode_t mode)
{
    struct stat about;
    const int flags = O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
    int fd = open(path, flags | O_CREAT | O_EXCL, mode);
    if (fd >= 0) {
        fchmod(fd, mode);
        file_give_to_folder_owner(fd, path);
    } else if (errno == EEXIST) {
        fd = open(path, flags);
    }
    if (fd < 0 || (fstat(fd, &about) == 0 && S_ISREG(about.st_mode) && about.st_nlink == 1))
        return fd;
    close(fd);
    errno = EMLINK;
    return -1;
}

bool file_write_all(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t wrote = write(fd, (const char *)bytes + done, size - done);
        if (wrote < 0 && errno != EINTR)
            return false;
        done += wrote > 0 ? (size_t)wrote : 0;
    }
    return true;
}

/* Some file systems cannot sync a folder, and a folder that may be written need not be readable. */
static bool sync_folder_of(const char *path)
{
    const int fd = open(folder_of(path).text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return errno == EACCES;
    const bool synced = fsync(fd) == 0 || errno == EINVAL;
    close(fd);
    return synced;
}

bool file_rename(const char *from, const char *to)
{
    return rename(from, to) == 0 && sync_folder_of(to);
}

bool file_replace(const char *path, const void *bytes, size_t size, mode_t mode, struct error *err)
{
    char draft[PATH_MAX + 8];
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    const int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return FAIL_FILE(err, "write", path);
    const bool ok = (file_write_all(fd, bytes, size) && file_take_after(fd, path, mode) &&
                     fsync(fd) == 0 && file_rename(draft, path)) ||
                    FAIL_FILE(err, "write", path);
    const int error = errno;
    close(fd);
    if (!ok)
        unlink(draft);
    errno = error;
    return ok;
}

bool file_make_dirs(const char *path, mode_t mode, struct error *err)
{
    struct path walk = path_join(path, "");
    for (char *slash = walk.text; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(walk.text, slash[1] ? 0755 : mode) != 0 && errno != EEXIST)
            return FAIL_FILE(err, "make the folder", walk.text);
        *slash = '/';
    }
    return access(walk.text, F_OK) == 0 || FAIL_FILE(err, "use the folder", path);
}
