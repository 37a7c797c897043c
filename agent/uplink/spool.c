#include "agent/uplink/spool.h"

#include <pb_encode.h>

#include "agent/process.h"
#include "proto/host/clock.h"
#include "proto/wire.h"

/* Stands before each item. Items lie in the order they came. */
struct label {
    int64_t due_ms;
    uint32_t size, class;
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

static void remove_at(struct spool *spool, size_t at)
{
    const size_t next = next_at(spool, at);
    memmove(spool->bytes + at, spool->bytes + next, spool->used - next);
    spool->used -= next - at;
}

void spool_init(struct spool *spool)
{
    process_steady_condition(&spool->changed);
    pthread_mutex_init(&spool->lock, NULL);
    spool->used = 0;
    spool->dropped = 0;
}

static bool make_room(struct spool *spool, struct label label)
{
    while (spool->used + sizeof label + label.size > SPOOL_BYTES) {
        size_t victim = 0;
        for (size_t at = 0; at < spool->used; at = next_at(spool, at))
            victim = label_at(spool, at).class > label_at(spool, victim).class ? at : victim;
        if (label_at(spool, victim).class < label.class)
            return false;
        remove_at(spool, victim);
        spool->dropped++;
    }
    return true;
}

void spool_put(struct spool *spool, enum spool_class class, const picket_Report *report,
               int64_t due_ms)
{
    size_t size = 0;
    const bool fits =
        pb_get_encoded_size(&size, picket_Report_fields, report) && size <= SPOOL_MAX_ITEM;
    const struct label label = {due_ms, (uint32_t)size, class};
    pthread_mutex_lock(&spool->lock);
    if (fits && make_room(spool, label)) {
        memcpy(spool->bytes + spool->used, &label, sizeof label);
        spool->used += sizeof label;
        spool->used += wire_encode(picket_Report_fields, report, spool->bytes + spool->used, size);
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
    remove_at(spool, at);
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
