#include "agent/status.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct status_file {
    char magic[4];
    uint32_t version;
    _Atomic uint32_t edits; /* odd during an edit */
    struct status status;
};

static const char magic[4] = {'P', 'K', 'S', 'T'};
static struct status_file *mapped;
static pthread_mutex_t mapped_lock = PTHREAD_MUTEX_INITIALIZER;

struct path status_default_dir(void)
{
    const char *runtime = getenv("XDG_RUNTIME_DIR");
    if (geteuid() == 0 && access("/run", W_OK) == 0)
        return (struct path){STATUS_NODE_DIR};
    if (runtime && runtime[0] == '/' && access(runtime, W_OK) == 0)
        return path_join(runtime, "picket");
    char name[32];
    snprintf(name, sizeof name, "picket-%u", (unsigned)geteuid());
    return path_join("/tmp", name);
}

/* The descriptor stays open, and the lock held, until the process ends. */
static bool take_dir(const char *dir, struct fault *why)
{
    struct stat about;
    if (!file_make_dirs(dir, 0755, why))
        return false;
    if (lstat(dir, &about) != 0 || (about.st_uid != geteuid() && about.st_uid != 0))
        return FAIL(why, "give a --state folder of your own", "%.300s belongs to another user",
                    dir);
    const struct path path = path_join(dir, "lock");
    const int fd = open(path.text, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd < 0)
        return FAIL_FILE(why, "write", path.text);
    if (flock(fd, LOCK_EX | LOCK_NB) == 0)
        return true;
    close(fd);
    return FAIL(why, "stop it, or give this one another --state",
                "another agent is running on %.300s", dir);
}

bool status_create(const char *dir, const struct status *first, struct fault *why)
{
    if (!take_dir(dir, why))
        return false;
    struct status_file file = {.version = STATUS_VERSION, .status = *first};
    memcpy(file.magic, magic, sizeof magic);
    struct path draft = path_join(dir, "status.XXXXXX");
    const struct path path = path_join(dir, "status");

    /* Readers test for this lock, which ends with the process however that ends. */
    struct flock alive = {.l_type = F_WRLCK};
    const int fd = mkostemp(draft.text, O_CLOEXEC);
    if (fd < 0 || !file_write_all(fd, &file, sizeof file) || fcntl(fd, F_OFD_SETLK, &alive) != 0 ||
        (mapped = mmap(NULL, sizeof file, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)) ==
            MAP_FAILED ||
        fchmod(fd, 0644) != 0 || rename(draft.text, path.text) != 0) {
        file_fault(why, "write", path.text);
        unlink(draft.text);
        return false;
    }
    return true;
}

struct status *status_lock(void)
{
    pthread_mutex_lock(&mapped_lock);
    atomic_fetch_add(&mapped->edits, 1);
    return &mapped->status;
}

void status_unlock(void)
{
    atomic_fetch_add(&mapped->edits, 1);
    pthread_mutex_unlock(&mapped_lock);
}

/* Tries for a copy that no edit overlapped. An agent that stopped mid-edit never allows one, and
 * then the last copy has to do. */
static bool read_whole(int fd, struct status_file *file)
{
    for (int tries = 0; tries < 100; tries++) {
        uint32_t before, after;
        const off_t at = offsetof(struct status_file, edits);
        if (pread(fd, &before, sizeof before, at) != sizeof before ||
            pread(fd, file, sizeof *file, 0) != sizeof *file ||
            pread(fd, &after, sizeof after, at) != sizeof after)
            return false;
        if (before == after && before % 2 == 0)
            break;
        usleep(1000);
    }
    return memcmp(file->magic, magic, sizeof magic) == 0 && file->version == STATUS_VERSION;
}

#define TERMINATE(array) ((array)[sizeof(array) - 1] = '\0')

/* The file may be damaged; nothing in it may lead a reader outside it. */
static void make_safe(struct status *status)
{
    TERMINATE(status->node);
    TERMINATE(status->summary.kernel);
    TERMINATE(status->summary.problem);
    TERMINATE(status->trainer);
    TERMINATE(status->trainer_problem);
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        TERMINATE(status->sources[i].name);
        TERMINATE(status->sources[i].reason);
    }
    if (status->finding_count > STATUS_MAX_FINDINGS)
        status->finding_count = 0;
    for (picket_Finding *f = status->findings; f < status->findings + STATUS_MAX_FINDINGS; f++) {
        TERMINATE(f->kind);
        TERMINATE(f->message);
        if (f->causes_count > sizeof f->causes / sizeof *f->causes)
            f->causes_count = 0;
        for (size_t i = 0; i < f->causes_count; i++)
            TERMINATE(f->causes[i].metric);
    }
}

bool status_read(const char *dir, struct status *status, bool *running, struct fault *why)
{
    const struct path path = path_join(dir, "status");
    const int fd = open(path.text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 && errno == ENOENT)
        return FAIL(why, "start `picket-agent run`, or give the --state that it uses",
                    "no agent has run on %.300s", dir);
    if (fd < 0)
        return FAIL_FILE(why, "read", path.text);
    struct status_file file;
    struct flock alive = {.l_type = F_RDLCK};
    const bool whole = read_whole(fd, &file);
    *running = fcntl(fd, F_OFD_GETLK, &alive) == 0 && alive.l_type != F_UNLCK;
    close(fd);
    if (!whole)
        return FAIL(why, "restart the agent, and ask with the same program",
                    "%.300s is damaged, or from another version of the agent", path.text);
    *status = file.status;
    make_safe(status);
    return true;
}
