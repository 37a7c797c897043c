/* Reads the stored summaries, as stretches. After each call, check the store's `sql`. */
#ifndef TRAINER_STORE_SUMMARIES_H
#define TRAINER_STORE_SUMMARIES_H

#include "trainer/store/store.h"
#include "trainer/telemetry/stretch.h"

struct summaries {
    struct store *store;
    struct columns columns;
    struct known_schema *schemas;
    size_t schema_count;
};

void summaries_open(struct summaries *feed, struct store *store);
void summaries_close(struct summaries *feed);

/* Whether agents have come with other metrics since it was opened. */
bool summaries_are_outdated(const struct summaries *feed);

/* Those that start from `from_ms` to before `to_ms`, each node's in time order. `node` is a row of
 * the table; 0 stands for all that sample at `interval_ms`. */
struct summary_range {
    int64_t from_ms, to_ms, node, interval_ms;
    bool drills; /* also those that a drill touched */
};

void summaries_visit(struct summaries *feed, struct summary_range range, stretch_visitor *visit,
                     void *context);

/* When the newest one starts, and when the first starts that is not before `from_ms`; 0 if none. */
int64_t summaries_last_start(struct sql *sql);
int64_t summaries_first_start(struct sql *sql, int64_t from_ms);

/* When the oldest that were stored start, leaving out those dated before `from_ms`; or
 * `otherwise_ms`. */
int64_t summaries_oldest_start(struct sql *sql, int64_t from_ms, int64_t otherwise_ms);

/* The most that any node's newest summary has. */
size_t summaries_most_gpus(struct sql *sql);

/* Of the known nodes among `hosts`, which is a JSON array of names. */
struct summary_extent {
    int64_t nodes;
    int64_t period_ms; /* the longest between two summaries */
    int64_t first_ms;
};

struct summary_extent summaries_extent(struct sql *sql, const char *hosts);

#endif
