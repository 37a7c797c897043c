/* The metrics of one agent: the catalogue's, in the order of `enum metric`, and then any others.
 * It is built at the start, and is only read once there are threads. A sample is a float for each
 * of its metrics, with NaN for a missing reading. */
#ifndef PROTO_METRIC_TABLE_H
#define PROTO_METRIC_TABLE_H

#include "proto/catalogue.h"

/* The built-in detector gives each metric a channel of its own. */
enum { METRICS_MAX = MRT_MAX_CHANNELS, METRIC_NAME_CHARS = 64 };

struct metric_table {
    size_t count, names_bytes;
    uint8_t units[METRICS_MAX]; /* enum metric_unit */
    uint8_t kinds[METRICS_MAX]; /* enum mrt_kind */
    float floors[METRICS_MAX];

    /* Only for the built-in detector's model to point to. */
    uint8_t channels[METRICS_MAX];
    int8_t signs[METRICS_MAX];
    struct mrt_meaning meanings[METRICS_MAX];
    float noise[METRICS_MAX];

    char names[METRICS_MAX * METRIC_NAME_CHARS]; /* each name and a NUL */
};

/* With the catalogue's metrics. */
void metric_table_init(struct metric_table *table);

/* Copies the name. The metric's place in a sample is the count before the call. */
bool metric_table_add(struct metric_table *table, const struct metric_info *metric,
                      struct error *err);

/* The table's count if it has no such metric. */
size_t metric_table_find(const struct metric_table *table, const char *name);

/* The built-in detector's model, which has no network and no pattern. It points into the table. */
struct mrt_model metric_table_model(const struct metric_table *table, int64_t interval_ms);

struct mrt_tuning builtin_detector_tuning(void);

#endif
