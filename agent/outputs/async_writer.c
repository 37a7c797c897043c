#include "agent/outputs/async_writer.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "agent/system/process.h"
#include "common/clock.h"
#include "common/files.h"
#include "common/log.h"

enum { QUEUE_BYTES = 64 << 10 };

struct entry {
    int fd;
    unsigned length;
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t used;
    unsigned dropped; /* since the last notice */
    bool lost_recording;
    char bytes[QUEUE_BYTES];
} queue = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

void async_writer_write(int fd, const char *line, size_t length)
{
    const struct entry entry = {fd, (unsigned)length};
    pthread_mutex_lock(&queue.lock);
    if (queue.used + sizeof entry + length <= QUEUE_BYTES) {
        memcpy(queue.bytes + queue.used, &entry, sizeof entry);
        memcpy(queue.bytes + queue.used + sizeof entry, line, length);
        queue.used += sizeof entry + length;
        pthread_cond_broadcast(&queue.changed);
    } else {
        queue.dropped++;
        queue.lost_recording |= fd != STDERR_FILENO;
    }
    pthread_mutex_unlock(&queue.lock);
}

/* Others only append, so the first `size` bytes can be read without the lock. Returns the errno of
 * a recording that failed, or 0. */
static int write_entries(size_t size)
{
    int error = 0;
    struct entry entry;
    for (size_t at = 0; at < size; at += sizeof entry + entry.length) {
        memcpy(&entry, queue.bytes + at, sizeof entry);
        if (!file_write_all(entry.fd, queue.bytes + at + sizeof entry, entry.length) &&
            entry.fd != STDERR_FILENO)
            error = errno;
    }
    return error;
}

static void *run(void *unused)
{
    (void)unused;
    for (int logged_error = 0;;) {
        pthread_mutex_lock(&queue.lock);
        while (!queue.used)
            pthread_cond_wait(&queue.changed, &queue.lock);
        const size_t size = queue.used;
        pthread_mutex_unlock(&queue.lock);

        const int error = write_entries(size);

        pthread_mutex_lock(&queue.lock);
        queue.used -= size;
        memmove(queue.bytes, queue.bytes + size, queue.used);
        const unsigned dropped = queue.dropped;
        queue.dropped = 0;
        queue.lost_recording |= error != 0;
        pthread_cond_broadcast(&queue.changed);
        pthread_mutex_unlock(&queue.lock);

        if (dropped)
            log_line("warning: %u lines of log or recording were lost; check what stalls them",
                     dropped);
        if (error && error != logged_error)
            log_line("warning: cannot write a recording: %s; check its file system",
                     strerror(logged_error = error));
    }
    return NULL;
}

static void write_log(const char *line, size_t length)
{
    async_writer_write(STDERR_FILENO, line, length);
}

void async_writer_take_log(void)
{
    log_as_daemon(write_log);
}

bool async_writer_start(struct error *err)
{
    if (process_spawn(run, NULL, err))
        return true;
    log_as_daemon(NULL);
    return false;
}

bool async_writer_finish(void)
{
    const struct timespec deadline = clock_timespec(clock_ns(CLOCK_REALTIME) + 2000000000);
    pthread_mutex_lock(&queue.lock);
    while (queue.used && pthread_cond_timedwait(&queue.changed, &queue.lock, &deadline) == 0) {
    }
    const bool whole = !queue.lost_recording;
    pthread_mutex_unlock(&queue.lock);
    return whole;
}
