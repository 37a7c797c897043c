#include "agent/control/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/control/guard_socket.h"
#include "agent/privilege/broker.h"
#include "agent/system/process.h"
#include "agent/system/state_dir.h"
#include "common/clock.h"

enum {
    SETTLE_MS = 250, /* for `rm -r` or `cp -r` to finish, which a new file would make fail */
    BROKER_TICKS = 30,
    MOST_FAILURES = 3, /* a `clear` that finds no agent has the folder's lock for a moment */
};

/* Other threads write to the FIFO at any time, so a new one takes over the old descriptor. */
static bool make_fifo(struct keeper *keeper, struct error *err)
{
    unlink(STATE_FIFO);
    const int fd = mkfifo(STATE_FIFO, 0600) == 0
                       ? open(STATE_FIFO, O_RDWR | O_NONBLOCK | O_CLOEXEC | O_NOFOLLOW)
                       : -1;
    if (fd < 0)
        return FAIL_FILE(err, "make", STATE_FIFO);
    if (keeper->fifo_fd < 0) {
        keeper->persist->state->unsaved.wake_fd = keeper->fifo_fd = fd;
        return true;
    }
    dup3(fd, keeper->fifo_fd, O_CLOEXEC);
    close(fd);
    return true;
}

static void make_guard_socket(struct keeper *keeper)
{
    if (keeper->guard_fd >= 0)
        close(keeper->guard_fd);
    keeper->guard_fd = guard_bind(broker_try(keeper->privileged, (struct request){OP_SOCKET}));
}

bool keeper_start(struct keeper *keeper, struct error *err)
{
    keeper->fifo_fd = keeper->guard_fd = -1;
    make_guard_socket(keeper);
    return make_fifo(keeper, err);
}

/* The agent's user may not be able to follow the path, so the broker does. It is asked now and then
 * in any case, to show that it still answers. */
static bool has_folder(struct keeper *keeper)
{
    const int64_t now_ms = clock_steady_ms();
    if (now_ms - keeper->asked_broker_ms < BROKER_TICKS * keeper->privileged->interval_ms &&
        file_is_at(AT_FDCWD, keeper->privileged->state_dir))
        return state_dir_is_held(".");
    keeper->asked_broker_ms = now_ms;
    const int fd = broker_try(keeper->privileged, (struct request){OP_FIND_STATE_DIR});
    if (fd < 0)
        return errno != ENOENT && errno != ENOTDIR;
    const bool same = file_is_at(fd, ".");
    close(fd);
    return same && state_dir_is_held(".");
}

static bool has_guard_socket(const struct keeper *keeper)
{
    return keeper->guard_fd < 0 || access(STATE_GUARD, F_OK) == 0;
}

static bool has_files(const struct keeper *keeper)
{
    return status_file_is_in_place(keeper->status) && file_is_at(keeper->fifo_fd, STATE_FIFO) &&
           has_guard_socket(keeper) &&
           (keeper->persist->state->unsaved.changed || access(STATE_FINDINGS, F_OK) == 0);
}

/* A copy of the folder may have root's. */
static void make_lock_file(const char *name)
{
    if (access(name, W_OK) != 0)
        unlink(name);
    const int fd = file_open_in_place(name, 0600);
    if (fd >= 0)
        close(fd);
}

static bool take_folder(struct keeper *keeper, struct error *err)
{
    const char *dir = keeper->privileged->state_dir;
    state_dir_release();
    const int fd =
        broker_try(keeper->privileged, (struct request){OP_MAKE_STATE_DIR, !keeper->is_root});
    if (fd < 0 && errno == EBUSY)
        return FAIL(err, "stop it, or give this one another --state",
                    "another agent has taken %.300s", dir);
    const bool entered = (fd >= 0 && fchdir(fd) == 0) || FAIL_FILE(err, "take back", dir);
    if (fd >= 0)
        close(fd);
    if (!entered)
        return false;
    make_lock_file(STATE_LOCK);
    make_lock_file(STATE_GPU_LOCK);
    if (!state_dir_lock(".", err))
        return false;
    make_guard_socket(keeper);
    return true;
}

static bool make_files(struct keeper *keeper, struct error *err)
{
    if (!has_guard_socket(keeper))
        make_guard_socket(keeper);
    if (!file_is_at(keeper->fifo_fd, STATE_FIFO) && !make_fifo(keeper, err))
        return false;
    if (keeper->status->public.published && keeper->status->details.published &&
        status_file_is_in_place(keeper->status))
        return true;
    if (!status_file_publish(keeper->status, ".", err))
        return false;
    process_stay_resident();
    return true;
}

bool keeper_mend(struct keeper *keeper, struct error *err)
{
    const bool lost = !has_folder(keeper) || !has_files(keeper);
    if (lost && !keeper->failures)
        usleep(SETTLE_MS * 1000);
    const bool whole =
        (!lost || has_folder(keeper) || take_folder(keeper, err)) && make_files(keeper, err);
    const bool full = !whole && file_lacks_space(errno);
    if (lost && (whole || full))
        unsaved_set(&keeper->persist->state->unsaved);
    if (!broker_check(err))
        return false;
    keeper->failures = whole || full ? 0 : keeper->failures + 1;
    if (keeper->failures >= MOST_FAILURES)
        return FAIL_IN(err, "the state folder is lost");
    if (!whole) {
        error_prefix(err, "cannot restore the state folder");
        log_complain(&keeper->complaint, err);
    } else if (log_withdraw(&keeper->complaint) || lost) {
        log_line("%s%s is whole again, with every open finding",
                 lost ? "warning: files of the agent's were removed or replaced; " : "",
                 keeper->privileged->state_dir);
    }
    return true;
}
