/* A source is a table of fields and a parser. The sampler does the rest: it reads the files, keeps
 * each device's last two readings, and folds them into the frame's metrics. */
#ifndef AGENT_SOURCES_SOURCE_H
#define AGENT_SOURCES_SOURCE_H

#include "agent/sources/scan.h"
#include "proto/catalogue.h"

enum { SOURCE_MAX_FILES = 3, SOURCE_MAX_FIELDS = 14, SOURCE_MAX_DEVICES = 16384 };

#define NO_METRIC METRIC_COUNT

enum field_type {
    GAUGE,
    COUNTER,
    COUNTER_MS32, /* milliseconds that wrap at 32 bits, on 64-bit kernels too */
};

struct field {
    const char *name; /* as `picket-agent sample` prints it */
    const char *key;  /* in a file of keys and values */
    enum field_type type;
    double unit;      /* one raw count, in base units */
    enum metric into; /* the metric that it adds to; a counter adds its rate */
};

/* The device with an empty name is the node itself. */
struct device {
    char name[32];
    bool counted;                 /* adds to the metrics: see source.counts */
    bool listed;                  /* by the newest reading */
    uint32_t has_now, has_before; /* a bit for each field */
    uint64_t now[SOURCE_MAX_FIELDS], before[SOURCE_MAX_FIELDS];
};

struct readings {
    const struct source *source;
    struct device *devices;
    size_t count, room;
    size_t known; /* devices from earlier readings, which come first */
    size_t hint;  /* where the next one probably is */
    bool full;    /* a device was left out */
};

struct source {
    const char *name;
    const char *paths[SOURCE_MAX_FILES]; /* below the root */
    const char *label;                   /* what a device is called, if there are devices */
    const struct field *fields;
    size_t field_count;

    /* Records what it can. False if the text is malformed. */
    bool (*parse)(struct readings *readings, size_t file, char *text);

    /* Optional: whether a device adds to the metrics. A partition would count its disk twice. */
    bool (*counts)(const char *device);

    /* Optional: fills the metrics that are not plain sums. */
    void (*finish)(const struct readings *readings, double seconds, float *frame);
};

#define SOURCE_FIELDS(table) .fields = (table), .field_count = sizeof(table) / sizeof *(table)

extern const struct source source_cpu, source_memory, source_vmstat, source_pressure, source_load,
    source_disks, source_network, source_tcp;

/* For parsers. Finds or adds a device; null if its name is unusable or there are too many. */
struct device *readings_device(struct readings *readings, struct word name);
struct device *readings_node(struct readings *readings);

static inline void device_set(struct device *device, size_t field, uint64_t value)
{
    device->now[field] = value;
    device->has_now |= 1U << field;
}

static inline bool device_has(const struct device *device, size_t field)
{
    return device->has_now >> field & 1;
}

/* If a field has this key, gives it the number at `value`. False if that is not a number. */
bool readings_set_keyed(struct readings *readings, struct word key, const char *value);

/* A parser for files with a key and a value on each line. */
bool readings_parse_keyed(struct readings *readings, size_t file, char *text);

/* A counter's rate in base units; NaN if it is new, missing or has restarted. */
double device_rate(const struct source *source, const struct device *device, size_t field,
                   double seconds);

/* For the sampler: around each reading, and then into the frame. */
void readings_begin(struct readings *readings);
void readings_end(struct readings *readings);
void readings_fold(const struct readings *readings, double seconds, float *frame);

#endif
