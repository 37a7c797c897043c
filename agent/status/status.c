#include "agent/status/status.h"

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

#include "common/clock.h"
#include "proto/names.h"

enum { SILENT_TICKS = 10, SILENT_MS = 15000 };

struct status_file {
    char magic[4];
    uint32_t version;
    _Atomic uint32_t edits; /* odd during an edit */
    struct status status;
};

static const char magic[4] = {'P', 'K', 'S', 'T'};
static struct status_file *mapped;
static pthread_mutex_t mapped_lock = PTHREAD_MUTEX_INITIALIZER;

picket_State status_state(const struct status *status)
{
    int gravest = 0;
    for (size_t i = 0; i < status->finding_count; i++)
        if (finding_weight(&status->findings[i]) > gravest)
            gravest = finding_weight(&status->findings[i]);
    if (gravest >= WEIGHT_FAULT)
        return picket_State_STATE_FAULTY;
    if (gravest == WEIGHT_WARNING || status->blind)
        return picket_State_STATE_SUSPECT;
    return status->watching ? picket_State_STATE_OK : picket_State_STATE_WARMING;
}

bool status_is_silent(const struct status *status, bool running)
{
    const int64_t quiet_ms = clock_steady_ms() - status->tick_steady_ms;
    return !running || (quiet_ms >= SILENT_MS && quiet_ms / SILENT_TICKS >= status->interval_ms);
}

struct path status_default_dir(void)
{
    const char *runtime = getenv("XDG_RUNTIME_DIR");
    if (geteuid() == 0 && access("/run", W_OK) == 0)
        return path_join("/run", "picket");
    if (runtime && runtime[0] == '/' && access(runtime, W_OK) == 0)
        return path_join(runtime, "picket");
    char name[32];
    snprintf(name, sizeof name, "picket-%u", (unsigned)geteuid());
    return path_join("/tmp", name);
}

struct path status_find_dir(const char *dir)
{
    struct path path = status_default_dir();
    if (dir)
        snprintf(path.text, sizeof path.text, "%s", dir);
    else if (access(path.text, F_OK) != 0 && access(STATUS_NODE_DIR, F_OK) == 0)
        return path_join("/run", "picket");
    return path;
}

/* The descriptor stays open, and the lock held, until the process ends. */
bool status_take_dir(const char *dir, struct error *err)
{
    static bool taken;
    struct stat about;
    if (taken)
        return true;
    if (!file_make_dirs(dir, 0755, err))
        return false;
    if (lstat(dir, &about) != 0 ||
        (about.st_uid != geteuid() && about.st_uid != 0 && geteuid() != 0))
        return FAIL(err, "give a --state folder of your own", "%.300s belongs to another user",
                    dir);
    const struct path path = path_join(dir, "lock");
    const int fd = open(path.text, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd < 0)
        return FAIL_FILE(err, "write", path.text);
    if ((taken = flock(fd, LOCK_EX | LOCK_NB) == 0))
        return true;
    close(fd);
    return FAIL(err, "stop it, or give this one another --state",
                "another agent is running on %.300s", dir);
}

bool status_publish(const char *dir, struct error *err)
{
    struct status_file *private = mapped, *shared;
    private->version = STATUS_VERSION;
    memcpy(private->magic, magic, sizeof magic);
    struct path draft = path_join(dir, "status.XXXXXX");
    const struct path path = path_join(dir, "status");

    /* Readers test for this lock, which ends with the process however that ends. */
    struct flock alive = {.l_type = F_WRLCK};
    const int fd = mkostemp(draft.text, O_CLOEXEC);
    if (fd < 0 || !file_write_all(fd, private, sizeof *private) ||
        fcntl(fd, F_OFD_SETLK, &alive) != 0 ||
        (shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)) ==
            MAP_FAILED ||
        fchmod(fd, 0644) != 0 || rename(draft.text, path.text) != 0) {
        file_error(err, "write", path.text);
        unlink(draft.text);
        return false;
    }
    mapped = shared;
    free(private);
    return true;
}

struct status *status_lock(void)
{
    pthread_mutex_lock(&mapped_lock);
    if (!mapped && !(mapped = calloc(1, sizeof *mapped)))
        abort();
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
static bool make_safe(struct status *status)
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
    TERMINATE(status->jobs);
    if (status->finding_count > FINDINGS_MAX)
        return false;
    for (struct finding *f = status->findings; f < status->findings + status->finding_count; f++) {
        TERMINATE(f->device);
        TERMINATE(f->jobs);
        TERMINATE(f->remedy);
        TERMINATE(f->message);
        if (f->rule >= RULE_COUNT || !blame_name(f->blame))
            return false;
    }
    picket_Finding *anomaly = &status->anomaly;
    const size_t most_causes = sizeof anomaly->causes / sizeof *anomaly->causes;
    for (size_t i = 0; i < most_causes; i++)
        TERMINATE(anomaly->causes[i].metric);
    return anomaly->causes_count <= most_causes;
}

bool status_read(const char *dir, struct status *status, bool *running, struct error *err)
{
    const struct path path = path_join(dir, "status");
    const int fd = open(path.text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 && errno == ENOENT)
        return FAIL(err, "start `picket-agent run`, or give the --state that it uses",
                    "no agent has run on %.300s", dir);
    if (fd < 0)
        return FAIL_FILE(err, "read", path.text);
    struct status_file file;
    struct flock alive = {.l_type = F_RDLCK};
    const bool whole = read_whole(fd, &file);
    *running = fcntl(fd, F_OFD_GETLK, &alive) == 0 && alive.l_type != F_UNLCK;
    close(fd);
    if (!whole || !make_safe(&file.status))
        return FAIL(err, "restart the agent, and ask with the same program",
                    "%.300s is damaged, or from another version of the agent", path.text);
    *status = file.status;
    return true;
}
