/* Stores what a report carries, but for its finding. All of it is within the caller's transaction.
 */
#ifndef TRAINER_STORE_REPORTS_H
#define TRAINER_STORE_REPORTS_H

#include "trainer/store/store.h"

struct sender {
    int64_t now_ms; /* when its report arrived */
    uint64_t token; /* a hash of the secret behind its token */
    bool vouched;   /* that token is the node's own */
    char address[48];
};

/* How many metrics the schema has; 0 if it is unknown. */
size_t store_schema_size(struct sql *sql, uint64_t schema);
int64_t store_count_schemas(struct sql *sql);

/* 0 for a new stream. */
int64_t store_last_sequence(struct sql *sql, int64_t node, uint64_t stream);

/* The report has been validated, and has `metrics` in its schema. */
void store_report(struct sql *sql, int64_t node, const picket_Report *report, size_t metrics,
                  const struct sender *sender, bool known_stream);

/* What the node last gave to keep, framed. Check the store's `sql` afterwards. */
struct blob store_memory_of(struct store *store, const char *node);

#endif
