#include "agent/control/control.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/control/guard_socket.h"
#include "agent/sources/core/workers.h"
#include "agent/state/persist.h"
#include "agent/state/watermarks.h"
#include "agent/system/process.h"
#include "common/clock.h"
#include "common/log.h"

#define FIFO "orders"

enum { ANSWER_MS = 10000, SAVE_PAUSE_MS = 20, SAVE_RETRY_MS = 5000 };

static int fifo_fd, guard_fd;

static uint32_t obey(enum order order, uint64_t argument)
{
    if (order == ORDER_CLEAR)
        return argument <= UINT32_MAX ? (uint32_t)findings_clear((uint32_t)argument) : 0;
    const bool drill = order == ORDER_DRILL;
    const uint64_t ms = drill ? argument / DRILL_JOBS : argument;
    const uint64_t until_ms = ms ? (uint64_t)clock_steady_ms() + ms : 0;
    watermarks_set(drill ? WATERMARK_DRILL : WATERMARK_GPU_PAUSE, 0, "", until_ms);
    if (drill)
        findings_drill((int64_t)until_ms, argument % DRILL_JOBS);
    return 0;
}

/* "ORDER TICKET ARGUMENT". An empty line only says that there is something to save. */
static void take_line(const char *line, struct error *err)
{
    const char order = *line++;
    uint64_t numbers[2];
    if ((order != ORDER_CLEAR && order != ORDER_PAUSE && order != ORDER_DRILL) ||
        !scan_numbers(&line, numbers, 2))
        return;
    const uint32_t result = obey((enum order)order, numbers[1]);
    if (order == ORDER_PAUSE)
        workers_send(WORKERS_ALL);
    persist_store(err);
    struct status *status = status_lock();
    status->order_ticket = (uint32_t)numbers[0];
    status->order_result = result;
    status_unlock();
}

static void *run(void *unused)
{
    (void)unused;
    struct complaint complaint = {0};
    for (bool stored = true;; usleep(SAVE_PAUSE_MS * 1000)) {
        char chars[PIPE_BUF + 1], *text = chars;
        struct error err;
        poll((struct pollfd[]){{fifo_fd, POLLIN}, {guard_fd, POLLIN}}, 2,
             stored ? -1 : SAVE_RETRY_MS);
        guard_listen(guard_fd);
        const ssize_t got = read(fifo_fd, chars, PIPE_BUF);
        chars[got > 0 ? got : 0] = '\0';
        for (const char *line; (line = scan_line(&text));)
            take_line(line, &err);
        if ((stored = persist_store(&err)))
            log_withdraw(&complaint);
        else
            log_complain(&complaint, &err);
    }
    return NULL;
}

bool control_start(const char *dir, int guard_socket, struct error *err)
{
    guard_fd = guard_socket;
    const struct path path = path_join(dir, FIFO);
    unlink(path.text);
    if (mkfifo(path.text, 0600) != 0 ||
        (fifo_fd = open(path.text, O_RDWR | O_NONBLOCK | O_CLOEXEC | O_NOFOLLOW)) < 0)
        return FAIL_FILE(err, "make", path.text);
    persist_notify(fifo_fd);
    return process_spawn(run, NULL, err);
}

static bool await_answer(const char *dir, uint32_t ticket, uint32_t *result, struct error *err)
{
    static struct status status;
    bool running = true;
    for (const int64_t until_ms = clock_steady_ms() + ANSWER_MS;
         running && clock_steady_ms() < until_ms; usleep(5000)) {
        if (!status_read(dir, &status, &running, err))
            return false;
        *result = status.order_result;
        if (status.order_ticket == ticket)
            return true;
    }
    return FAIL(err, "see `picket-agent status`; it obeys when it runs again",
                "the agent has not answered");
}

bool control_give(const char *dir, enum order order, uint64_t argument, uint32_t *result,
                  struct error *err)
{
    const struct path path = path_join(dir, FIFO);
    const int fd = open(path.text, O_WRONLY | O_NONBLOCK | O_CLOEXEC | O_NOFOLLOW);
    if (fd < 0 && errno == ENXIO) { /* nobody reads it */
        if (!status_take_dir(dir, err) || !persist_load(dir, NULL, err))
            return false;
        *result = obey(order, argument);
        return persist_store(err);
    }
    if (fd < 0 && errno == ENOENT)
        return FAIL(err, "give the --state that the agent uses", "no agent has run on %.300s", dir);
    if (fd < 0 && errno == EACCES)
        return FAIL(err, "run this as the agent's user, usually root", "%.300s is not yours",
                    path.text);
    char line[64];
    const uint32_t ticket = (uint32_t)(clock_ns(CLOCK_MONOTONIC) / 1000) | 1;
    const int length = snprintf(line, sizeof line, "%c %u %" PRIu64 "\n", order, ticket, argument);
    const bool ok = fd >= 0 && flock(fd, LOCK_EX) == 0 && file_write_all(fd, line, (size_t)length)
                        ? await_answer(dir, ticket, result, err)
                        : FAIL_FILE(err, "write", path.text);
    close(fd);
    return ok;
}
