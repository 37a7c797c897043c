/* The Lustre client's counters, which moved from /proc to debugfs in 2.12. Reading them never
 * touches a server. */
#include <errno.h>

#include "agent/sources/storage/lustre_imports.h"

enum { READ, WRITTEN, OPERATIONS, REQUESTS, REQUEST_TIME, LNET_ERRORS, LNET_DROPS };

static const struct field fields[] = {
    [READ] = {"lustre_read_bytes_total", NULL, COUNTER, 1, M_lustre_read_bytes_per_second},
    [WRITTEN] = {"lustre_written_bytes_total", NULL, COUNTER, 1, M_lustre_written_bytes_per_second},
    [OPERATIONS] = {"lustre_operations_total", NULL, COUNTER, 1, M_lustre_operations_per_second},
    [REQUESTS] = {"lustre_metadata_requests_total", NULL, COUNTER, 1, NO_METRIC},
    [REQUEST_TIME] = {"lustre_metadata_request_seconds_total", NULL, COUNTER, 1e-6, NO_METRIC},
    [LNET_ERRORS] = {"lustre_lnet_errors_total", NULL, COUNTER, 1, NO_METRIC},
    [LNET_DROPS] = {"lustre_lnet_drops_total", NULL, COUNTER, 1, NO_METRIC},
};

static bool is_one_of(struct word name, const char *list)
{
    for (struct word each; (each = scan_item(&list)).length;)
        if (each.length == name.length && memcmp(each.chars, name.chars, name.length) == 0)
            return true;
    return false;
}

/* Lustre times its calls since 2.14. A read, a write or a lock takes as long as the job makes it,
 * so only these tell of the servers. */
static bool is_timed_request(struct word name, struct word unit)
{
    static const char requests[] = "open getattr setattr create mknod link unlink symlink mkdir "
                                   "rmdir rename statfs";
    return is_one_of(name, requests) && (word_is(unit, "[usec]") || word_is(unit, "[usecs]"));
}

/* These time or count again what another row has, or are no calls at all. */
static bool is_an_operation(struct word name)
{
    return !is_one_of(name, "read write opencount openclosetime getxattr_hits osc_read osc_write "
                            "dirty_pages_hits dirty_pages_misses brw_read brw_write");
}

/* A row is "NAME COUNT samples [UNIT] MIN MAX SUM". Lustre leaves out those that are still 0. */
static bool parse(struct device *client, char *text)
{
    uint64_t totals[REQUEST_TIME + 1] = {0};
    bool headed = false;
    for (const char *line; (line = scan_line(&text));) {
        const struct word name = scan_word(&line, ' ');
        uint64_t count, numbers[3];
        headed |= word_is(name, "snapshot_time");
        if (!scan_number(&line, ' ', &count) || !word_is(scan_word(&line, ' '), "samples"))
            continue;
        headed = true;
        if (is_timed_request(name, scan_word(&line, ' ')) && scan_numbers(&line, numbers, 3)) {
            totals[REQUESTS] += count;
            totals[REQUEST_TIME] += numbers[2];
        }
        const bool reads = word_is(name, "read_bytes");
        if (!reads && !word_is(name, "write_bytes"))
            totals[OPERATIONS] += is_an_operation(name) ? count : 0;
        else if (scan_numbers(&line, numbers, 3))
            totals[reads ? READ : WRITTEN] = numbers[2];
        else
            return false;
    }
    const size_t last = totals[REQUESTS] ? REQUEST_TIME : OPERATIONS;
    for (size_t field = 0; headed && field <= last; field++)
        device_set(client, field, totals[field]);
    return headed;
}

static bool read_clients(struct probe *probe, const char *folder)
{
    struct listing listing;
    bool any = false;
    probe_list(probe, &listing, "%s", folder);
    for (const char *name; (name = listing_next(&listing));) {
        probe_enter(probe, "%s/%s", folder, name);
        char *text = probe_text(probe, "stats");
        struct device *client = text ? probe_device(probe, name) : NULL;
        any |= client != NULL;
        if (client && !parse(client, text))
            probe->error = EBADMSG;
        if (probe->error)
            probe_trouble(probe, "stats");
    }
    return any;
}

/* Messages allocated, their maximum, errors, sent, received, routed, dropped, ... */
static void read_lnet(struct probe *probe)
{
    uint64_t numbers[7];
    probe_enter(probe, "sys/kernel/debug/lnet");
    const char *line = probe_line(probe, "stats");
    struct device *node =
        line && scan_numbers(&line, numbers, 7) ? readings_node(&probe->readings) : NULL;
    if (node) {
        device_set(node, LNET_ERRORS, numbers[2]);
        device_set(node, LNET_DROPS, numbers[6]);
    }
}

static bool is_mounted(struct probe *probe, const char *folder)
{
    struct listing listing;
    return probe_list(probe, &listing, "%s", folder) && listing_next(&listing);
}

static void read_lustre(struct probe *probe)
{
    lustre_imports_read(probe);
    if (read_clients(probe, "sys/kernel/debug/lustre/llite") ||
        read_clients(probe, "proc/fs/lustre/llite"))
        read_lnet(probe);
    else if (is_mounted(probe, "sys/fs/lustre/llite") || is_mounted(probe, "proc/fs/lustre/llite"))
        probe_health(probe, SOURCE_FAILING,
                     "its statistics need root, and debugfs mounted on /sys/kernel/debug");
    else
        probe_health(probe, SOURCE_ABSENT, "no Lustre client in /proc, sysfs or debugfs");
}

static void finish(const struct readings *readings, double seconds, float *sample)
{
    sample[M_lustre_request_seconds] =
        readings_request_seconds(readings, REQUEST_TIME, REQUESTS, seconds);
}

const struct source source_lustre = {
    .name = "lustre",
    .label = "client",
    SOURCE_FIELDS(fields),
    .probe = read_lustre,
    .finish = finish,
    .absent = "no statistics",
    .holds_no_files = true,
};
