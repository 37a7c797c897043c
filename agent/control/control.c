#include "agent/control/control.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/control/guard_socket.h"
#include "agent/control/orders.h"
#include "agent/sources/core/workers.h"
#include "agent/system/process.h"
#include "agent/system/state_dir.h"
#include "common/log.h"

enum { SAVE_PAUSE_MS = 20, SAVE_RETRY_MS = 5000 };

/* The state is saved before the sender gets its answer. */
static void take_order(struct control *control, const struct order *order)
{
    struct node_state *state = control->rules->state;
    struct error logged_by_the_next_try;
    const uint32_t result = order_obey(state, clock_now(), order);
    if (order->kind == ORDER_PAUSE_GPUS)
        workers_send(WORKERS_ALL);
    persist_store(control->persist, &logged_by_the_next_try);
    const int64_t drill_until_ms = drill_get_order(&state->drill).until_ms;
    struct status *status = status_lock(control->status);
    status->drill_until_ms = drill_until_ms;
    status->order_ticket = order->ticket;
    status->order_result = result;
    status_unlock(control->status);
}

/* An empty line is no order: it only wakes the thread, because there is something to save. */
static void read_fifo(struct control *control)
{
    char chars[PIPE_BUF + 1], *text = chars;
    const ssize_t got = read(control->fifo_fd, chars, PIPE_BUF);
    chars[got > 0 ? got : 0] = '\0';
    struct order order;
    for (const char *line; (line = scan_line(&text));)
        if (order_read(line, &order))
            take_order(control, &order);
}

static void *run(void *context)
{
    struct control *control = context;
    struct complaint complaint = {0};
    for (;;) {
        struct error err;
        const bool stored = persist_store(control->persist, &err);
        if (stored)
            log_withdraw(&complaint);
        else
            log_complain(&complaint, &err);
        usleep(SAVE_PAUSE_MS * 1000);
        poll((struct pollfd[]){{control->fifo_fd, POLLIN}, {control->guard_fd, POLLIN}}, 2,
             stored ? -1 : SAVE_RETRY_MS);
        guard_listen(control->rules, control->guard_fd);
        read_fifo(control);
    }
    return NULL;
}

bool control_start(struct control *control, const char *dir, struct error *err)
{
    const struct path path = path_join(dir, STATE_FIFO);
    unlink(path.text);
    if (mkfifo(path.text, 0600) != 0 ||
        (control->fifo_fd = open(path.text, O_RDWR | O_NONBLOCK | O_CLOEXEC | O_NOFOLLOW)) < 0)
        return FAIL_FILE(err, "make", path.text);
    control->rules->state->unsaved.wake_fd = control->fifo_fd;
    return process_spawn(run, control, err);
}
