/* /proc/diskstats. Its sectors are 512 bytes on every device. */
#include "agent/sources/core/source.h"

enum { COLUMNS = 11, BUSY = 0, REQUESTS = 6, REQUEST_TIME };

static const struct field fields[] = {
    [BUSY] = {"disk_busy_seconds_total", NULL, COUNTER_MS32, 1e-3, NO_METRIC},
    {"disk_reads_total", NULL, COUNTER, 1, M_disk_reads_per_second},
    {"disk_read_bytes_total", NULL, COUNTER, 512, M_disk_read_bytes_per_second},
    {"disk_writes_total", NULL, COUNTER, 1, M_disk_writes_per_second},
    {"disk_written_bytes_total", NULL, COUNTER, 512, M_disk_written_bytes_per_second},
    {"disk_queued_seconds_total", NULL, COUNTER_MS32, 1e-3, M_disk_queued_requests},
    [REQUESTS] = {"disk_requests_total", NULL, COUNTER, 1, NO_METRIC},
    [REQUEST_TIME] = {"disk_request_seconds_total", NULL, COUNTER_MS32, 1e-3, NO_METRIC},
};
static const uint8_t field_columns[] = {9, 0, 2, 4, 6, 10};

static bool parse(struct readings *readings, size_t file, char *text)
{
    (void)file;
    bool ok = true;
    for (const char *line; (line = scan_line(&text));) {
        uint64_t columns[COLUMNS];
        if (!*line)
            continue;
        struct device *disk = scan_numbers(&line, columns, 2)
                                  ? readings_device(readings, scan_word(&line, ' '))
                                  : NULL;
        const bool whole = disk && scan_numbers(&line, columns, COLUMNS);
        for (size_t i = 0; whole && i < sizeof field_columns; i++)
            device_set(disk, i, columns[field_columns[i]]);
        if (whole) { /* reads and writes together; the sum of two wrapping times wraps alike */
            device_set(disk, REQUESTS, columns[0] + columns[4]);
            device_set(disk, REQUEST_TIME, (uint32_t)(columns[3] + columns[7]));
        }
        ok &= whole;
    }
    return ok;
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Whole disks only: partitions and stacked devices repeat their traffic. */
static bool counts(const char *name)
{
    static const char *const no_disk[] = {"loop", "ram", "zram", "dm-", "md", "fd", "sr", NULL};
    static const char *const lettered[] = {"sd", "vd", "xvd", "hd", "dasd", NULL};
    const size_t length = strlen(name);
    size_t stem = length;
    while (stem && is_digit(name[stem - 1]))
        stem--;
    const bool partition = /* sda1, or nvme0n1p1 */
        stem < length && (name_starts_with(name, lettered) ||
                          (stem >= 2 && name[stem - 1] == 'p' && is_digit(name[stem - 2])));
    return !partition && !name_starts_with(name, no_disk);
}

static void finish(const struct readings *readings, double seconds, float *sample)
{
    const float most = readings_spread(readings, BUSY, seconds).most;
    sample[M_disk_busiest_ratio] = most > 1 ? 1 : most;

    /* A job that queues a thousand requests makes each wait, however good the disk. So the time
     * that a request spends behind others is left out. */
    const float waited = readings_request_seconds(readings, REQUEST_TIME, REQUESTS, seconds),
                served = readings_request_seconds(readings, BUSY, REQUESTS, seconds);
    sample[M_disk_request_seconds] = served < waited ? served : waited;
}

const struct source source_disks = {
    .name = "disks",
    .paths = {"proc/diskstats"},
    .label = "disk",
    SOURCE_FIELDS(fields),
    .parse = parse,
    .counts = counts,
    .finish = finish,
};
