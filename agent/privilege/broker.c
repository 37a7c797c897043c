/* The broker: a child that keeps the agent's privileges after the agent has given them up.
 *
 * Design. It is forked before there are threads, and talks to the agent over a socket pair of
 * packets. A request is one packet and so is its answer; descriptors travel beside them. It does
 * one request at a time, and only what privileged_ops.c allows.
 *
 * Guarantees.
 * - It trusts nothing in a request. Paths are matched against a fixed list, and programs and the
 *   textfile come from its own copy of the settings, taken at the fork.
 * - It parses nothing that a device or the network supplies. It opens, and the agent reads.
 * - It ends when the agent does, since its socket then reads as closed.
 * - If it is gone, a request fails with EPIPE. If it hangs, so does the asking thread, so the tick
 *   never asks.
 *
 * Locks. One, held from a request until its answer so that threads do not take each other's. No
 * other lock is taken under it, and no caller holds one. */
#include "agent/privilege/broker.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/text.h"

static int line_fd; /* 0 without a broker */
static pid_t broker_pid;

/* Requests and answers have the same form, and their descriptors travel beside them. */
static bool transfer(struct request *message, bool sending)
{
    union {
        struct cmsghdr head;
        char room[CMSG_SPACE(sizeof message->fds)];
    } control = {{.cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    struct iovec body = {message, sizeof *message};
    struct msghdr packet = {.msg_iov = &body, .msg_iovlen = 1, .msg_control = &control};
    if (sending) {
        control.head.cmsg_len = CMSG_LEN(message->fd_count * sizeof(int));
        packet.msg_controllen = message->fd_count ? CMSG_SPACE(message->fd_count * sizeof(int)) : 0;
        memcpy(CMSG_DATA(&control.head), message->fds, sizeof message->fds);
        return sendmsg(line_fd, &packet, MSG_NOSIGNAL) == sizeof *message;
    }
    packet.msg_controllen = CMSG_LEN(sizeof message->fds);
    if (recvmsg(line_fd, &packet, MSG_CMSG_CLOEXEC) != sizeof *message)
        return false;
    /* Only the kernel is believed about descriptors. */
    message->fd_count =
        packet.msg_controllen ? (unsigned)((control.head.cmsg_len - CMSG_LEN(0)) / sizeof(int)) : 0;
    memcpy(message->fds, CMSG_DATA(&control.head), sizeof message->fds);
    message->text[sizeof message->text - 1] = '\0';
    return true;
}

static void close_all(const struct request *message)
{
    for (size_t i = 0; i < message->fd_count; i++)
        close(message->fds[i]);
}

static _Noreturn void serve(const struct privileged_settings *settings)
{
    for (struct request request = {0}; transfer(&request, false);) {
        const int result = privileged_op_run(settings, &request);
        struct request answer = {.number = result < 0 ? -errno : result,
                                 .fd_count = result >= 0 && request.operation <= OP_LAST_TO_OPEN,
                                 .fds = {result}};
        close_all(&request);
        transfer(&answer, true);
        close_all(&answer);
    }
    _exit(0);
}

bool broker_start(const struct privileged_settings *settings, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0 ||
        (broker_pid = fork()) < 0)
        return FAIL(err, "raise the limit on processes or files", "cannot start the broker: %s",
                    strerror(errno));
    line_fd = ends[!broker_pid];
    close(ends[!!broker_pid]);
    if (!broker_pid)
        serve(settings);
    return true;
}

/* It may hang in a device, so it is not waited for long. */
void broker_stop(void)
{
    shutdown(line_fd, SHUT_WR);
    for (int tries = 0; line_fd && tries < 500 && !waitpid(broker_pid, NULL, WNOHANG); tries++)
        usleep(1000);
}

int broker_ask(const struct privileged_settings *settings, struct request request)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (!line_fd)
        return privileged_op_run(settings, &request);
    pthread_mutex_lock(&lock);
    const bool answered = transfer(&request, true) && transfer(&request, false);
    pthread_mutex_unlock(&lock);
    if (answered && request.number >= 0)
        return request.fd_count ? request.fds[0] : request.number;
    errno = answered ? -request.number : EPIPE;
    return -1;
}

int broker_open(const struct privileged_settings *settings, const char *path, int flags)
{
    const int fd = openat(settings->root_fd, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | flags);
    if (fd >= 0 || (errno != EACCES && errno != EPERM) || !line_fd || !privileged_op_allows(path))
        return fd;
    struct request request = {OP_OPEN};
    text_copy_plainly(request.text, sizeof request.text, path);
    return broker_ask(settings, request);
}
