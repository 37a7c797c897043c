#include "agent/state/persist.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/state/watermarks.h"
#include "agent/status/status.h"
#include "common/log.h"

#define HEADING "picket-findings"

enum { MAX_BYTES = 4 << 20, MAX_CELLS = 16 };

static struct {
    pthread_mutex_t lock;
    struct path path;
    char boot[64];
    bool found;
    void (*share)(struct slice text);
    _Atomic bool changed;
    int notify_fd; /* 0 for none */
} saved = {.lock = PTHREAD_MUTEX_INITIALIZER};

void persist_notify(int fd)
{
    saved.notify_fd = fd;
    file_write_all(fd, "\n", 1);
}

void persist_touch(void)
{
    if (!atomic_exchange(&saved.changed, true) && saved.notify_fd)
        file_write_all(saved.notify_fd, "\n", 1);
}

static void write_mark(const struct watermark *watermark, void *out)
{
    fprintf(out, "mark\t%s\t%u\t%s\t%" PRIu64 "\n", watermark->name, watermark->code,
            watermark->device, watermark->value);
}

/* Marks come first. A finding is raised before its mark moves on, so none falls between the two. */
static void write_all(FILE *out)
{
    fprintf(out, HEADING "\t%d\t%s\n", PERSIST_VERSION, saved.boot);
    watermarks_each(write_mark, out);
    const struct status *status = status_lock();
    for (const struct finding *f = status->findings; f < status->findings + status->finding_count;
         f++)
        if (!f->end_ms && f->rule != RULE_anomaly && (f->critical || !f->drill))
            fprintf(out,
                    "finding\t%s\t%u\t%s\t%u\t%u\t%u\t%u\t%" PRId64 "\t%" PRId64 "\t%" PRIu64
                    "\t%s\t%s\t%s\n",
                    rules[f->rule].name, f->code, f->device, f->id, f->count, f->blame, f->critical,
                    f->start_ms > 0 ? f->start_ms : 0, f->last_ms > 0 ? f->last_ms : 0, f->observed,
                    f->jobs, f->remedy, f->message);
    fprintf(out, "end\t%u\n", status->last_finding);
    status_unlock();
}

bool persist_store(struct error *err)
{
    char *text = NULL;
    size_t size = 0;
    bool ok = true;
    pthread_mutex_lock(&saved.lock);
    if (atomic_exchange(&saved.changed, false)) {
        FILE *out = open_memstream(&text, &size);
        if (out)
            write_all(out);
        ok = out && fclose(out) == 0 ? file_replace(saved.path.text, text, size, 0600, err)
                                     : FAIL_FILE(err, "write", saved.path.text);
        if (size && saved.share)
            saved.share((struct slice){text, size});
        if (!ok)
            saved.changed = true;
    }
    pthread_mutex_unlock(&saved.lock);
    free(text);
    return ok;
}

static size_t split(char *line, const char *cells[MAX_CELLS])
{
    size_t count = 0;
    while (line && count < MAX_CELLS)
        cells[count++] = strsep(&line, "\t");
    return count;
}

static bool number_in(const char *cell, uint64_t most, uint64_t *number)
{
    return scan_number(&cell, ' ', number) && *number <= most;
}

static bool read_finding(const char **cells, bool rebooted)
{
    enum { ID, COUNT, BLAME, GRAVE, START, LAST, OBSERVED, NUMBERS };
    static const uint64_t most[NUMBERS] = {UINT32_MAX, UINT32_MAX, _picket_Blame_MAX, 1,
                                           INT64_MAX,  INT64_MAX,  UINT64_MAX};
    uint64_t code, n[NUMBERS];
    const enum rule rule = rule_find(WORD(cells[1]));
    bool ok = rule != RULE_COUNT && number_in(cells[2], UINT32_MAX, &code);
    for (size_t i = 0; ok && i < NUMBERS; i++)
        ok = number_in(cells[4 + i], most[i], &n[i]);
    if (!ok)
        return false;
    struct finding f = {(uint32_t)n[ID],
                        rule,
                        (uint32_t)code,
                        (uint32_t)n[COUNT],
                        (uint8_t)n[BLAME],
                        (uint8_t)n[GRAVE],
                        .start_ms = (int64_t)n[START],
                        .last_ms = (int64_t)n[LAST],
                        .observed = n[OBSERVED]};
    text_copy_plainly(f.device, sizeof f.device, cells[3]);
    text_copy_plainly(f.jobs, sizeof f.jobs, cells[11]);
    text_copy_plainly(f.remedy, sizeof f.remedy, cells[12]);
    text_copy_plainly(f.message, sizeof f.message, cells[13]);
    if (rebooted)
        f.last_ms = BEFORE_THE_BOOT;
    if (!rebooted || f.critical)
        findings_restore(f);
    return true;
}

/* The version, or 0 if this is no heading. */
static uint64_t read_heading(char *line, const char **cells)
{
    uint64_t version;
    return split(line, cells) >= 3 && strcmp(cells[0], HEADING) == 0 &&
                   number_in(cells[1], UINT32_MAX, &version)
               ? version
               : 0;
}

bool persist_take(char *text)
{
    const char *cells[MAX_CELLS];
    if (read_heading(scan_line(&text), cells) != PERSIST_VERSION)
        return false;
    const bool rebooted = strcmp(saved.boot, cells[2]) != 0;
    bool ok = true, ended = false;
    for (char *line; (line = scan_line(&text));) {
        const size_t count = split(line, cells);
        uint64_t code, value;
        if (count == 5 && strcmp(cells[0], "mark") == 0 && number_in(cells[2], UINT32_MAX, &code) &&
            number_in(cells[4], UINT64_MAX, &value)) {
            if (!rebooted || rule_find(WORD(cells[1])) != RULE_COUNT)
                watermarks_set(cells[1], (uint32_t)code, cells[3], value);
        } else if (count == 2 && strcmp(cells[0], "end") == 0 &&
                   number_in(cells[1], UINT32_MAX, &value)) {
            uint32_t *last = &status_lock()->last_finding;
            *last = value > *last ? (uint32_t)value : *last;
            status_unlock();
            ended = true;
        } else {
            ok &= count == 14 && strcmp(cells[0], "finding") == 0 && read_finding(cells, rebooted);
        }
    }
    return ok && ended;
}

/* Without its mark, the kernel log is read again from the start, which finds most faults anew. */
static void set_aside(void)
{
    char aside[PATH_MAX + 8];
    snprintf(aside, sizeof aside, "%s.damaged", saved.path.text);
    rename(saved.path.text, aside);
    watermarks_set(WATERMARK_KERNEL_LOG, 0, "", 0);
    log_line("warning: the saved findings are damaged, and some may be lost; see %.300s", aside);
}

bool persist_load(const char *dir, const char *boot, struct error *err)
{
    struct blob file;
    saved.path = path_join(dir, "findings");
    text_copy_plainly(saved.boot, sizeof saved.boot, boot);
    if (!file_read(saved.path.text, MAX_BYTES, &file, err))
        return access(saved.path.text, F_OK) != 0 && errno == ENOENT;
    char heading[128];
    const char *cells[MAX_CELLS];
    snprintf(heading, sizeof heading, "%.*s", (int)strcspn((char *)file.bytes, "\n"), file.bytes);
    const uint64_t version = read_heading(heading, cells);
    const bool known = version <= PERSIST_VERSION;
    if (version && !boot)
        text_copy_plainly(saved.boot, sizeof saved.boot, cells[2]);
    if (known && !(saved.found = persist_take((char *)file.bytes)))
        set_aside();
    free(file.bytes);
    return known || FAIL(err, "upgrade the agent, or remove the file to forget its findings",
                         "%.300s has version %u, and this agent reads up to %d", saved.path.text,
                         (unsigned)version, PERSIST_VERSION);
}

bool persist_found(void)
{
    return saved.found;
}

void persist_continue(const char *dir, void (*share)(struct slice text))
{
    saved.path = path_join(dir, "findings");
    saved.share = share;
    saved.changed = true;
}
