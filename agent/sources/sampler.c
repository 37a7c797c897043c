#include "agent/sources/sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "proto/host/files.h"
#include "proto/host/log.h"

enum { FIRST_ROOM = 16 << 10, RETRY_READINGS = 10, PROCFS_MAGIC = 0x9FA0 };

static const struct source *const sources[SOURCE_COUNT] = {
    &source_cpu,  &source_memory, &source_vmstat,  &source_pressure,
    &source_load, &source_disks,  &source_network, &source_tcp,
};

const char *source_state_name(uint32_t state)
{
    return state == SOURCE_WORKING ? "working" : state == SOURCE_ABSENT ? "absent" : "failing";
}

bool sampler_open(struct sampler *sampler, const char *root, struct fault *why)
{
    *sampler = (struct sampler){.root_fd = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC)};
    if (sampler->root_fd < 0)
        return FAIL_FILE(why, "open the root", root);
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        sampler->readings[i].source = sources[i];
        snprintf(sampler->health[i].name, sizeof sampler->health[i].name, "%s", sources[i]->name);
        for (size_t file = 0; file < SOURCE_MAX_FILES; file++)
            sampler->files[i][file].fd = -1;
    }
    return true;
}

static void close_file(struct node_file *file)
{
    if (file->fd >= 0)
        close(file->fd);
    file->fd = -1;
}

void sampler_close(struct sampler *sampler)
{
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        for (size_t file = 0; file < SOURCE_MAX_FILES; file++)
            close_file(&sampler->files[i][file]);
        free(sampler->readings[i].devices);
    }
    free(sampler->text);
    close(sampler->root_fd);
}

static bool keep_open(const struct sampler *sampler, struct node_file *file, const char *path)
{
    struct stat about;
    if (file->fd >= 0 && file->replaceable && fstat(file->fd, &about) == 0 && !about.st_nlink)
        close_file(file);
    if (file->fd >= 0)
        return true;
    if (file->retry_in && --file->retry_in)
        return false;
    file->fd = openat(sampler->root_fd, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    file->error = errno;
    file->retry_in = file->fd < 0 ? RETRY_READINGS : 0;
    struct statfs system;
    file->replaceable =
        file->fd >= 0 && fstatfs(file->fd, &system) == 0 && system.f_type != PROCFS_MAGIC;
    return file->fd >= 0;
}

/* Returns an errno, or 0. The kernel hands out long files a page at a time, so only an empty read
 * is the end. */
static int read_text(struct sampler *sampler, int fd, size_t *size)
{
    for (*size = 0;;) {
        if (*size + 1 >= sampler->room) {
            const size_t room = sampler->room ? 2 * sampler->room : FIRST_ROOM;
            if (room > SAMPLER_MAX_FILE_BYTES)
                return EFBIG;
            char *grown = realloc(sampler->text, room);
            if (!grown)
                return ENOMEM;
            sampler->text = grown;
            sampler->room = room;
        }
        const ssize_t got =
            pread(fd, sampler->text + *size, sampler->room - 1 - *size, (off_t)*size);
        if (got < 0)
            return errno;
        *size += (size_t)got;
        if (got == 0) {
            sampler->text[*size] = '\0';
            return 0;
        }
    }
}

/* Returns what is wrong with the file, or null. */
static const char *read_file(struct sampler *sampler, size_t source, size_t index, bool *absent)
{
    struct node_file *file = &sampler->files[source][index];
    struct readings *readings = &sampler->readings[source];
    size_t size = 0;
    const int error = keep_open(sampler, file, sources[source]->paths[index])
                          ? read_text(sampler, file->fd, &size)
                          : file->error;
    *absent = error == ENOENT || error == EOPNOTSUPP; /* the latter from a kernel with psi=0 */
    if (error)
        return strerror(error);
    if (!size && sources[source]->counts) /* a node without disks */
        return NULL;
    const bool is_text = size && strlen(sampler->text) == size;
    const bool parsed = is_text && sources[source]->parse(readings, index, sampler->text);
    if (readings->full)
        return "too many devices";
    bool any = sources[source]->counts != NULL;
    for (size_t i = 0; !any && i < readings->count; i++)
        any = readings->devices[i].has_now != 0;
    return parsed && any ? NULL : size ? "malformed" : "empty";
}

/* Returns whether the source's health changed. */
static bool read_source(struct sampler *sampler, size_t source)
{
    const char *const *paths = sources[source]->paths;
    char reason[SOURCE_REASON_CHARS];
    size_t files = 0, absent_files = 0;
    reason[0] = '\0';
    readings_begin(&sampler->readings[source]);
    for (; files < SOURCE_MAX_FILES && paths[files]; files++) {
        bool absent;
        const char *trouble = read_file(sampler, source, files, &absent);
        absent_files += absent;
        if (trouble && !reason[0])
            snprintf(reason, sizeof reason, "/%s: %s", paths[files], trouble);
    }
    readings_end(&sampler->readings[source]);

    struct source_health *health = &sampler->health[source];
    health->state = !reason[0]              ? SOURCE_WORKING
                    : absent_files == files ? SOURCE_ABSENT
                                            : SOURCE_FAILING;
    if (strcmp(reason, health->reason) == 0)
        return false;
    snprintf(health->reason, sizeof health->reason, "%s", reason);
    return true;
}

uint32_t sampler_read(struct sampler *sampler, int64_t steady_ns)
{
    sampler->seconds = (double)(steady_ns - sampler->read_ns) * 1e-9;
    sampler->read_ns = steady_ns;
    uint32_t changed = 0;
    for (size_t i = 0; i < SOURCE_COUNT; i++)
        changed |= (uint32_t)read_source(sampler, i) << i;
    return changed;
}

void sampler_frame(const struct sampler *sampler, float frame[METRIC_COUNT])
{
    for (size_t i = 0; i < METRIC_COUNT; i++)
        frame[i] = NAN;
    for (size_t i = 0; i < SOURCE_COUNT; i++)
        readings_fold(&sampler->readings[i], sampler->seconds, frame);
}

void sampler_log_health(const struct sampler *sampler, uint32_t changed)
{
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        const struct source_health *health = &sampler->health[i];
        if (!(changed >> i & 1))
            continue;
        if (health->state == SOURCE_WORKING)
            log_line("source %s works again", health->name);
        else
            log_line("warning: source %s is %s (%s); its metrics are missing until that is mended",
                     health->name, source_state_name(health->state), health->reason);
    }
}
