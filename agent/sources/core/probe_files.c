/* The node's files and folders, as a probe reads them. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "agent/privilege/broker.h"
#include "agent/sources/core/probe.h"
#include "common/hash.h"

/* Over all probes. An open sysfs file costs the kernel a page, and the usual limit on descriptors
 * is 1,024. Further files are opened at each reading. Folders are always held while they are in
 * use. */
enum { MOST_HELD = 384, PATH_CHARS = 768, SYSFS_MAGIC = 0x62656572 };

struct held_file {
    uint64_t hash; /* of its path */
    uint64_t inode;
    int fd;
    bool used;
    bool fails_when_gone; /* as a sysfs file does; any other may have been replaced unnoticed */
};

static _Atomic int held_total;

static void enter(struct probe *probe, const char *format, va_list args)
{
    vsnprintf(probe->dir, sizeof probe->dir, format, args);
}

void probe_enter(struct probe *probe, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    enter(probe, format, args);
    va_end(args);
}

static const char *locate(const struct probe *probe, const char *file, char path[PATH_CHARS])
{
    snprintf(path, PATH_CHARS, "%s/%s", probe->dir, file);
    return path;
}

static void let_go(struct probe *probe, struct held_file *held)
{
    close(held->fd);
    *held = probe->held[--probe->held_count];
    held_total--;
}

void probe_keep_files(struct probe *probe)
{
    for (size_t i = 0; i < probe->held_count; i++)
        probe->held[i].used = true;
}

void probe_release(struct probe *probe, bool all)
{
    for (size_t i = probe->held_count; i--;) {
        if (all || !probe->held[i].used)
            let_go(probe, &probe->held[i]);
        else
            probe->held[i].used = false;
    }
}

/* A reading asks in the same order as the one before, so the search ends at its first try. */
static struct held_file *find_held(struct probe *probe, const char *path, uint64_t hash)
{
    for (size_t tries = 0; tries < probe->held_count; tries++) {
        struct held_file *held = &probe->held[probe->held_hint++ % probe->held_count];
        struct stat about;
        if (held->hash != hash)
            continue;
        if (held->fails_when_gone || (fstatat(probe->settings->root_fd, path, &about, 0) == 0 &&
                                      about.st_ino == held->inode))
            return held;
        let_go(probe, held);
        break;
    }
    return NULL;
}

static bool hold(struct probe *probe, int fd, uint64_t hash, struct held_file **held)
{
    struct stat about;
    struct statfs system;
    struct held_file *grown = realloc(probe->held, (probe->held_count + 1) * sizeof *grown);
    if (grown)
        probe->held = grown;
    if (!grown || fstat(fd, &about) != 0 || fstatfs(fd, &system) != 0)
        return false;
    *held = &probe->held[probe->held_count++];
    **held = (struct held_file){hash, about.st_ino, fd, true,
                                S_ISREG(about.st_mode) && system.f_type == SYSFS_MAGIC};
    held_total++;
    return true;
}

/* Returns a descriptor, or -1. Unless it is held, the caller closes it. */
static int open_file(struct probe *probe, const char *file, int flags, struct held_file **held)
{
    char path[PATH_CHARS];
    locate(probe, file, path);
    const uint64_t hash = hash_fnv1a(path, strlen(path));
    if ((*held = find_held(probe, path, hash))) {
        (*held)->used = true;
        return (*held)->fd;
    }
    const bool holds = flags || held_total < MOST_HELD;
    if (holds && !probe_has(probe, file) &&
        probe->error != EACCES) /* most that are asked for and not held do not exist */
        return -1;
    const int fd = broker_open(&probe->settings->privileged, path, flags);
    if (fd >= 0 && (!holds || hold(probe, fd, hash, held)))
        return fd;
    probe->error = errno;
    if (fd >= 0)
        close(fd);
    return -1;
}

/* A file that failed is opened afresh next time, since its device may have been replaced. */
static bool finish_file(struct probe *probe, int fd, struct held_file *held, int error)
{
    if (!held)
        close(fd);
    else if (error == ENODEV || error == ESTALE || error == EIO)
        let_go(probe, held);
    probe->error = error;
    return !error;
}

bool probe_has(struct probe *probe, const char *file)
{
    char path[PATH_CHARS];
    const bool has = faccessat(probe->settings->root_fd, locate(probe, file, path), F_OK, 0) == 0;
    probe->error = has ? 0 : errno;
    return has;
}

const char *probe_line(struct probe *probe, const char *file)
{
    struct held_file *held;
    const int fd = open_file(probe, file, 0, &held);
    if (fd < 0)
        return NULL;
    const ssize_t got = pread(fd, probe->line, sizeof probe->line - 1, 0);
    if (!finish_file(probe, fd, held, got < 0 ? errno : 0) || got < 0)
        return NULL;
    probe->line[got] = '\0';
    probe->line[strcspn(probe->line, "\r\n")] = '\0';
    return text_trim(probe->line);
}

const char *probe_link(struct probe *probe, const char *file)
{
    char path[PATH_CHARS], target[PATH_CHARS];
    const ssize_t got =
        readlinkat(probe->settings->root_fd, locate(probe, file, path), target, sizeof target - 1);
    if (got < 0)
        return NULL;
    const size_t size = (size_t)got,
                 kept = size < sizeof probe->line ? size : sizeof probe->line - 1;
    probe->line[kept] = '\0';
    return memcpy(probe->line, target + size - kept, kept); /* the end says the most */
}

char *probe_text(struct probe *probe, const char *file)
{
    struct held_file *held;
    const int fd = open_file(probe, file, 0, &held);
    return fd >= 0 && finish_file(probe, fd, held, scan_file(&probe->file, fd, false))
               ? probe->file.text
               : NULL;
}

bool probe_is(struct probe *probe, const char *file, const char *text)
{
    const char *line = probe_line(probe, file);
    return line && strcmp(line, text) == 0;
}

/* A number may be followed by its unit, a state's name or a time: "8 GT/s", "4: ACTIVE", "7@1.5".
 */
bool probe_number(struct probe *probe, const char *file, uint64_t *number)
{
    const char *line = probe_line(probe, file);
    char *end;
    if (!line)
        return false;
    errno = 0;
    *number = strtoull(line, &end, scan_prefix(line, "0x") ? 16 : 10);
    probe->error = errno || end == line || !strchr(" :@", *end) ? EBADMSG : 0;
    return !probe->error;
}

bool probe_list(struct probe *probe, struct listing *listing, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    enter(probe, format, args);
    va_end(args);
    struct held_file *held;
    listing->at = listing->size = 0;
    listing->fd = open_file(probe, "", O_DIRECTORY, &held);
    if (listing->fd < 0)
        probe_trouble(probe, "");
    return listing->fd >= 0 && lseek(listing->fd, 0, SEEK_SET) == 0;
}

const char *listing_next(struct listing *listing)
{
    struct entry { /* as getdents64 writes it */
        uint64_t inode, offset;
        uint16_t bytes;
        uint8_t type;
        char name[];
    };
    while (listing->fd >= 0) {
        if (listing->at >= listing->size) {
            const long got =
                syscall(SYS_getdents64, listing->fd, listing->entries, sizeof listing->entries);
            if (got <= 0)
                break;
            listing->at = 0;
            listing->size = (size_t)got;
        }
        const struct entry *entry = (const void *)(listing->entries + listing->at);
        listing->at += entry->bytes;
        listing->is_dir = entry->type == DT_DIR || entry->type == DT_UNKNOWN;
        if (entry->name[0] != '.')
            return entry->name;
    }
    return NULL;
}
