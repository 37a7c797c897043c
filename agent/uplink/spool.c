#include "agent/uplink/spool.h"

#include <pb_encode.h>

#include "agent/system/process.h"
#include "common/clock.h"
#include "proto/wire.h"

/* Past this few, summaries are kept in preference to flagged windows. */
enum { FEW_SUMMARIES = 48 };

/* Stands before each item. Items lie in the order they came. */
struct label {
    int64_t due_ms, start_ms; /* the latter is a summary's */
    uint32_t size, class;
    uint32_t key;          /* a newer item of the same class and key replaces this one */
    uint32_t window_bytes; /* a finding's window comes last, so that it can be cut off */
};

static struct label label_at(const struct spool *spool, size_t at)
{
    struct label label;
    memcpy(&label, spool->bytes + at, sizeof label);
    return label;
}

static size_t next_at(const struct spool *spool, size_t at)
{
    return at + sizeof(struct label) + label_at(spool, at).size;
}

static void cut(struct spool *spool, size_t from, size_t to)
{
    memmove(spool->bytes + from, spool->bytes + to, spool->used - to);
    spool->used -= to - from;
}

void spool_init(struct spool *spool)
{
    process_steady_condition(&spool->changed);
    pthread_mutex_init(&spool->lock, NULL);
    spool->used = 0;
    spool->dropped = 0;
}

/* The summary whose loss leaves the shortest gap, so that the rest stay spread over the outage. */
static size_t thinnest_summary(const struct spool *spool, size_t *count)
{
    size_t best = spool->used, middle = 0;
    int64_t least_ms = INT64_MAX, before_ms = 0, middle_ms = 0;
    *count = 0;
    for (size_t at = 0; at < spool->used; at = next_at(spool, at)) {
        const struct label label = label_at(spool, at);
        if (label.class != SPOOL_SUMMARY)
            continue;
        if (++*count == 1) {
            best = at;
        } else if (*count > 2 && label.start_ms - before_ms < least_ms) {
            least_ms = label.start_ms - before_ms;
            best = middle;
        }
        before_ms = middle_ms;
        middle_ms = label.start_ms;
        middle = at;
    }
    return best;
}

/* Gives up what is least wanted. False if that is the newcomer. */
static bool give_way(struct spool *spool, enum spool_class newcomer)
{
    size_t victim = 0, windowed = spool->used, summaries;
    for (size_t at = 0; at < spool->used; at = next_at(spool, at)) {
        victim = label_at(spool, at).class > label_at(spool, victim).class ? at : victim;
        windowed = windowed == spool->used && label_at(spool, at).window_bytes ? at : windowed;
    }
    const enum spool_class class = label_at(spool, victim).class;
    const size_t thinnest = thinnest_summary(spool, &summaries);
    if (class <= SPOOL_SUMMARY && newcomer <= SPOOL_SUMMARY && summaries <= FEW_SUMMARIES &&
        windowed < spool->used) {
        struct label label = label_at(spool, windowed);
        const size_t end = next_at(spool, windowed);
        cut(spool, end - label.window_bytes, end);
        label.size -= label.window_bytes;
        label.window_bytes = 0;
        memcpy(spool->bytes + windowed, &label, sizeof label);
    } else if (class >= newcomer) {
        victim = class == SPOOL_SUMMARY ? thinnest : victim;
        cut(spool, victim, next_at(spool, victim));
    } else {
        return false;
    }
    spool->dropped++;
    return true;
}

static void supersede(struct spool *spool, struct label *label)
{
    for (size_t at = 0; label->key && at < spool->used;) {
        const struct label old = label_at(spool, at);
        if (old.class == label->class && old.key == label->key &&
            (label->window_bytes || !old.window_bytes)) {
            label->due_ms = old.due_ms < label->due_ms ? old.due_ms : label->due_ms;
            cut(spool, at, next_at(spool, at));
        } else {
            at = next_at(spool, at);
        }
    }
}

/* Protobuf messages merge when they are joined, so a finding and its window can be two. */
void spool_put(struct spool *spool, enum spool_class class, const picket_Report *report,
               int64_t due_ms)
{
    picket_Report parts[2] = {*report, {.has_finding = report->finding.has_window}};
    size_t sizes[2] = {0};
    parts[0].finding.has_window = false;
    parts[1].finding.has_window = true;
    parts[1].finding.window = report->finding.window;
    for (size_t i = 0; i < 2; i++)
        pb_get_encoded_size(&sizes[i], picket_Report_fields, &parts[i]);
    struct label label = {due_ms,
                          report->summary.start_ms,
                          (uint32_t)(sizes[0] + sizes[1]),
                          class,
                          class == SPOOL_FINDING
                              ? report->finding.id
                              : class != SPOOL_SUMMARY && class != SPOOL_TRAINING,
                          (uint32_t)sizes[1]};
    pthread_mutex_lock(&spool->lock);
    bool fits = label.size <= SPOOL_MAX_ITEM;
    if (fits)
        supersede(spool, &label);
    while (fits && spool->used + sizeof label + label.size > SPOOL_BYTES)
        fits = give_way(spool, class);
    if (fits) {
        memcpy(spool->bytes + spool->used, &label, sizeof label);
        spool->used += sizeof label;
        for (size_t i = 0; i < 2; i++)
            spool->used +=
                wire_encode(picket_Report_fields, &parts[i], spool->bytes + spool->used, sizes[i]);
        pthread_cond_signal(&spool->changed);
    } else {
        spool->dropped++;
    }
    pthread_mutex_unlock(&spool->lock);
}

/* The most wanted item that is due, or `used`. `soonest_ms` gets the earliest time of the rest. */
static size_t choose(const struct spool *spool, int64_t *soonest_ms)
{
    const int64_t now_ms = clock_steady_ms();
    size_t best = spool->used;
    *soonest_ms = now_ms + HOUR_MS;
    for (size_t at = 0; at < spool->used; at = next_at(spool, at)) {
        const struct label label = label_at(spool, at);
        if (label.due_ms > now_ms)
            *soonest_ms = label.due_ms < *soonest_ms ? label.due_ms : *soonest_ms;
        else if (best == spool->used || label.class < label_at(spool, best).class)
            best = at;
    }
    return best;
}

size_t spool_take(struct spool *spool, uint8_t item[SPOOL_MAX_ITEM])
{
    pthread_mutex_lock(&spool->lock);
    size_t at;
    for (int64_t soonest_ms; (at = choose(spool, &soonest_ms)) == spool->used;) {
        const struct timespec until = clock_timespec(soonest_ms * 1000000);
        pthread_cond_timedwait(&spool->changed, &spool->lock, &until);
    }
    const size_t size = label_at(spool, at).size;
    memcpy(item, spool->bytes + at + sizeof(struct label), size);
    cut(spool, at, next_at(spool, at));
    pthread_mutex_unlock(&spool->lock);
    return size;
}

uint64_t spool_count_dropped(struct spool *spool, unsigned more)
{
    pthread_mutex_lock(&spool->lock);
    const uint64_t dropped = spool->dropped += more;
    pthread_mutex_unlock(&spool->lock);
    return dropped;
}
