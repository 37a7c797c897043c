#include <math.h>
#include <stdlib.h>

#include "agent/sources/source.h"

/* A request queue is rarely deeper, so a "wrap" that implies more waiting is a restart. */
#define DEEPEST_QUEUE 4096.0

void readings_begin(struct readings *readings)
{
    for (size_t i = 0; i < readings->count; i++) {
        struct device *d = &readings->devices[i];
        memcpy(d->before, d->now, readings->source->field_count * sizeof *d->now);
        d->has_before = d->has_now;
        d->has_now = 0;
        d->listed = false;
    }
    readings->known = readings->count;
    readings->hint = 0;
    readings->full = false;
}

void readings_end(struct readings *readings)
{
    size_t kept = 0;
    for (size_t i = 0; i < readings->count; i++)
        if (readings->devices[i].listed && kept++ != i)
            readings->devices[kept - 1] = readings->devices[i];
    readings->count = kept;
}

static struct device *add_device(struct readings *readings, struct word name)
{
    if (readings->count == readings->room) {
        const size_t room = readings->room ? 2 * readings->room : 1;
        struct device *grown =
            room > SOURCE_MAX_DEVICES ? NULL : realloc(readings->devices, room * sizeof *grown);
        if (!grown) {
            readings->full = true;
            return NULL;
        }
        readings->devices = grown;
        readings->room = room;
    }
    struct device *device = &readings->devices[readings->count++];
    *device = (struct device){.listed = true};
    memcpy(device->name, name.chars, name.length);
    device->counted = !readings->source->counts || readings->source->counts(device->name);
    return device;
}

/* Files list their devices in the same order each time, so the search ends at its first try. */
struct device *readings_device(struct readings *readings, struct word name)
{
    if (!name.length || name.length >= sizeof readings->devices->name)
        return NULL;
    for (size_t tries = 0; tries < readings->known; tries++) {
        if (readings->hint >= readings->known)
            readings->hint = 0;
        struct device *device = &readings->devices[readings->hint++];
        if (word_is(name, device->name)) {
            device->listed = true;
            return device;
        }
    }
    return add_device(readings, name);
}

struct device *readings_node(struct readings *readings)
{
    for (size_t i = 0; i < readings->count; i++) {
        if (!readings->devices[i].name[0]) {
            readings->devices[i].listed = true;
            return &readings->devices[i];
        }
    }
    return add_device(readings, (struct word){"", 0});
}

bool readings_set_keyed(struct readings *readings, struct word key, const char *value)
{
    const struct source *source = readings->source;
    for (size_t field = 0; field < source->field_count; field++) {
        if (source->fields[field].key && word_is(key, source->fields[field].key)) {
            uint64_t number;
            struct device *node = readings_node(readings);
            if (!node || !scan_number(&value, ' ', &number))
                return false;
            device_set(node, field, number);
            break;
        }
    }
    return true;
}

bool readings_parse_keyed(struct readings *readings, size_t file, char *text)
{
    (void)file;
    bool ok = true;
    for (const char *line; (line = scan_line(&text));) {
        const struct word key = scan_word(&line, ':');
        ok &= readings_set_keyed(readings, key, line);
    }
    return ok;
}

double device_rate(const struct source *source, const struct device *device, size_t field,
                   double seconds)
{
    if (!((device->has_now & device->has_before) >> field & 1))
        return NAN;
    const struct field *about = &source->fields[field];
    const uint64_t now = device->now[field], before = device->before[field];
    if (now >= before)
        return (double)(now - before) * about->unit / seconds;
    const double wrapped = (double)(uint32_t)(now - before) * about->unit / seconds;
    return about->type == COUNTER_MS32 && wrapped <= DEEPEST_QUEUE ? wrapped : NAN;
}

/* A device that has just appeared or restarted sits one tick out. One whose reading is unreadable
 * makes the sum missing, since the rest would pass for a drop. */
static double sum_field(const struct readings *readings, size_t field, double seconds)
{
    const struct source *source = readings->source;
    const bool keyed = source->fields[field].key != NULL; /* the node's own, not a device's */
    double sum = NAN;
    for (size_t i = 0; i < readings->count; i++) {
        const struct device *device = &readings->devices[i];
        if (!device->counted || (keyed && device->name[0]))
            continue;
        if (!device_has(device, field))
            return NAN;
        const double value = source->fields[field].type == GAUGE
                                 ? (double)device->now[field] * source->fields[field].unit
                                 : device_rate(source, device, field, seconds);
        if (!isnan(value))
            sum = isnan(sum) ? value : sum + value;
    }
    return sum;
}

void readings_fold(const struct readings *readings, double seconds, float *frame)
{
    const struct source *source = readings->source;
    for (size_t field = 0; field < source->field_count; field++) {
        const enum metric into = source->fields[field].into;
        if (into == NO_METRIC)
            continue;
        /* Fields that share a metric stand next to each other. */
        const bool adds = field && source->fields[field - 1].into == into;
        frame[into] = (float)(sum_field(readings, field, seconds) + (adds ? frame[into] : 0));
    }
    if (source->finish)
        source->finish(readings, seconds, frame);
}
