#include "agent/control/guard_socket.h"

#include <inttypes.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "agent/state/findings.h"
#include "common/clock.h"
#include "common/files.h"
#include "common/log.h"

enum { REPORT_BYTES = 400, AT_ONCE = 16, BURST = 10, PAUSE_MS = 10000, BUCKETS = 61 };

/* Open findings of one kind. Further reports count in one more, so that they crowd out no rule. */
enum { MOST_OF_A_USER = 3, MOST_OF_ALL = 6 };
#define THE_REST (ANY_CODE - 1)

int guard_open(void)
{
    struct sockaddr_un address = {AF_UNIX};
    memcpy(address.sun_path, GUARD_SOCKET, sizeof GUARD_SOCKET);
    const int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    unlink(GUARD_SOCKET);
    const mode_t mask = umask(0111);
    const bool ok = setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) == 0 &&
                    bind(fd, (struct sockaddr *)&address, sizeof address) == 0;
    umask(mask);
    if (ok)
        return fd;
    struct error err;
    file_error(&err, "make the socket", GUARD_SOCKET);
    log_warning(&err);
    close(fd);
    return -1;
}

static bool within_rate(uint32_t user, int64_t now_ms)
{
    static int64_t paid_until_ms[BUCKETS];
    int64_t *until_ms = &paid_until_ms[user % BUCKETS];
    if (*until_ms - now_ms > (int64_t)(BURST - 1) * PAUSE_MS)
        return false;
    *until_ms = (*until_ms > now_ms ? *until_ms : now_ms) + PAUSE_MS;
    return true;
}

/* "-" stands for none. */
static const char *take_word(const char **at, char *to, size_t room)
{
    const struct word word = scan_word(at, ' ');
    text_copy_plainly(to, word.length < room ? word.length + 1 : room, word.chars);
    return word.length && !word_is(word, "-") ? to : NULL;
}

/* "picket-guard 1 OUTCOME STEP RANK JOB DEVICE DETAIL" */
void guard_take(const char *text, uint32_t user, uint32_t process, int64_t now_ms)
{
    char job[48], device[24];
    uint64_t numbers[2];
    const char *at = scan_prefix(text, "picket-guard 1 ");
    if (!at)
        return;
    const struct word outcome = scan_word(&at, ' ');
    const bool diverging = word_is(outcome, "diverging"), untraced = word_is(outcome, "untraced");
    if (!(diverging || untraced || word_is(outcome, "recovered")) ||
        !scan_numbers(&at, numbers, 2) || !within_rate(user, now_ms))
        return;
    struct evidence evidence = {diverging ? RULE_job_diverging : RULE_silent_corruption,
                                .code = user,
                                .weight = diverging  ? AS_JOBS_FAULT
                                          : untraced ? AS_UNPLACED
                                                     : AS_WARNING,
                                .job = take_word(&at, job, sizeof job)};
    evidence.device = take_word(&at, device, sizeof device);
    if (!findings_are_open(evidence.rule, device, user) &&
        (findings_count(evidence.rule, NULL, user) >= MOST_OF_A_USER ||
         findings_count(evidence.rule, NULL, ANY_CODE) >= MOST_OF_ALL)) {
        evidence.device = NULL;
        evidence.code = THE_REST;
    }
    findings_raise(&evidence,
                   "user %u, process %u, job %s, rank %" PRIu64 " reports that after step %" PRIu64
                   ", %.200s; when it was run again, that %s",
                   user, process, job, numbers[1], numbers[0], at,
                   diverging  ? "came back"
                   : untraced ? "was gone; it began in some rank"
                              : "was gone");
}

void guard_listen(int fd)
{
    for (int i = 0; i < AT_ONCE; i++) {
        char text[REPORT_BYTES + 1];
        /* With no room beside the credentials, the kernel drops descriptors that are sent. */
        union {
            char bytes[CMSG_LEN(sizeof(struct ucred))];
            struct cmsghdr header;
        } control = {0};
        struct ucred sender;
        struct msghdr message = {.msg_iov = &(struct iovec){text, REPORT_BYTES},
                                 .msg_iovlen = 1,
                                 .msg_control = &control,
                                 .msg_controllen = sizeof control.bytes};
        const ssize_t size = recvmsg(fd, &message, 0);
        if (size < 0)
            return;
        text[size] = '\0';
        memcpy(&sender, control.bytes + CMSG_LEN(0), sizeof sender);
        if (control.header.cmsg_type == SCM_CREDENTIALS)
            guard_take(text, sender.uid, (uint32_t)sender.pid, clock_steady_ms());
    }
}
