/* /dev/kmsg, whose records are "priority,sequence,microseconds,flags;text". A plain file that grows
 * can stand in for it. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/privilege/broker.h"
#include "agent/rules/kernel_log.h"
#include "agent/sources/core/probe.h"

enum { RECORDS, TROUBLES, GAPS };
enum { RECORD_BYTES = 8192, MOST_READS = 20000, MOST_BYTES = 2 << 20, LAST_KERNEL_PRIORITY = 7 };

/* By then the drivers that collect hardware errors have loaded, and reported what they found. */
#define BOOT_MS MINUTE_MS

static const struct field fields[] = {
    [RECORDS] = {"kernel_log_records_total", NULL, COUNTER, 1, NO_METRIC},
    [TROUBLES] = {"kernel_log_troubles_total", NULL, COUNTER, 1, NO_METRIC},
    [GAPS] = {"kernel_log_overruns_total", NULL, COUNTER, 1, NO_METRIC},
};

static struct {
    int fd; /* 0 until it is open */
    struct stat about;
    bool caught_up;  /* with what was logged before the agent began */
    uint64_t resume; /* the first record that no earlier agent acted on */
    uint64_t counts[3];
    size_t used;
    bool overlong; /* the rest of this line is left out */
    char text[2 * RECORD_BYTES];
} kmsg;

static bool is_removable(void *probe, const char *disk)
{
    probe_enter(probe, "sys/block/%s", disk);
    const bool removable = probe_is(probe, "removable", "1");
    probe_enter(probe, "dev");
    return removable;
}

/* Users cannot write as facility 0, and a line led by a blank only annotates the one before. */
static void take_record(struct probe *probe, const char *line)
{
    uint64_t priority, sequence, microseconds;
    const char *message = scan_past(line, ";");
    if (!message || *line == ' ' || !scan_number(&line, ',', &priority) ||
        !scan_number(&line, ',', &sequence) || !scan_number(&line, ',', &microseconds))
        return;
    kmsg.counts[RECORDS]++;
    if (priority > LAST_KERNEL_PRIORITY || (!kmsg.caught_up && sequence < kmsg.resume))
        return;
    const int64_t age_ms = probe->now.steady_ms - (int64_t)(microseconds / 1000);
    const bool old = !kmsg.caught_up && S_ISCHR(kmsg.about.st_mode) && age_ms > 0;
    const bool at_boot = !kmsg.caught_up && microseconds / 1000 < BOOT_MS;
    const struct kernel_line record = {message, old ? age_ms : 0, at_boot, is_removable, probe};
    if (kernel_log_judge(probe_context(probe), &record)) {
        kmsg.counts[TROUBLES]++;
        watermarks_set(&probe_state(probe)->watermarks, WATERMARK_KERNEL_LOG, 0, "", sequence + 1);
    }
}

static void take_lines(struct probe *probe)
{
    char *line = kmsg.text, *const end = kmsg.text + kmsg.used;
    for (char *stop; (stop = memchr(line, '\n', (size_t)(end - line))); line = stop + 1) {
        *stop = '\0';
        if (!kmsg.overlong)
            take_record(probe, line);
        kmsg.overlong = false;
    }
    kmsg.used = (size_t)(end - line);
    if (kmsg.used > RECORD_BYTES) {
        kmsg.overlong = true;
        kmsg.used = 0;
    }
    memmove(kmsg.text, line, kmsg.used);
}

static bool was_replaced(const struct probe *probe)
{
    struct stat now;
    return S_ISREG(kmsg.about.st_mode) &&
           (fstatat(probe->settings->root_fd, "dev/kmsg", &now, 0) != 0 ||
            now.st_ino != kmsg.about.st_ino || now.st_size < lseek(kmsg.fd, 0, SEEK_CUR));
}

static bool keep_open(struct probe *probe)
{
    static int64_t retry_ms;
    static int error;
    if (kmsg.fd && was_replaced(probe)) {
        close(kmsg.fd);
        kmsg.fd = 0;
        kmsg.used = 0;
    }
    if (kmsg.fd)
        return true;
    if (!probe_has(probe, "kmsg"))
        return false;
    if (probe->now.steady_ms >= retry_ms) {
        const int fd = broker_open(&probe->settings->privileged, "dev/kmsg", 0);
        error = errno;
        kmsg.fd = fd > 0 && fstat(fd, &kmsg.about) == 0 ? fd : 0;
        kmsg.resume = watermarks_get(&probe_state(probe)->watermarks, WATERMARK_KERNEL_LOG, 0, "");
        kmsg.caught_up = false;
        retry_ms = kmsg.fd ? 0 : probe->now.steady_ms + 60 * probe->settings->interval_ms;
    }
    probe->error = error;
    return kmsg.fd != 0;
}

static void read_log(struct probe *probe)
{
    probe_enter(probe, "dev");
    probe->wake_fd = 0;
    if (!keep_open(probe)) {
        probe->dormant = strcmp(probe->settings->root, "/") == 0; /* a fake one may come any time */
        if (probe->error == EPERM || probe->error == EACCES)
            probe_health(probe, SOURCE_FAILING, "/dev/kmsg needs root, or CAP_SYSLOG");
        probe_trouble(probe, "kmsg");
        return;
    }
    size_t bytes = 0;
    for (int reads = 0; reads < MOST_READS && bytes < MOST_BYTES; reads++) {
        const ssize_t got = read(kmsg.fd, kmsg.text + kmsg.used, RECORD_BYTES);
        if (got > 0) {
            kmsg.used += (size_t)got;
            bytes += (size_t)got;
            take_lines(probe);
        } else if (got < 0 && errno == EPIPE) { /* the ring has overwritten some */
            kmsg.counts[GAPS]++;
        } else if (got < 0 && errno != EAGAIN) {
            probe->error = errno;
            probe_trouble(probe, "kmsg");
            return;
        } else {
            kernel_log_pause(probe_context(probe));
            probe->dormant = kmsg.caught_up = true;
            probe->wake_fd = kmsg.fd;
            break;
        }
    }
    struct device *node = readings_node(&probe->readings);
    for (size_t field = 0; node && field <= GAPS; field++)
        device_set(node, field, kmsg.counts[field]);
}

const struct source source_kernel_log = {
    .name = "kernel_log",
    SOURCE_FIELDS(fields),
    .probe = read_log,
    .absent = "there is no /dev/kmsg",
    .every_tick = true,
};
