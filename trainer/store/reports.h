/* Checks a decoded report and stores it. */
#ifndef TRAINER_STORE_REPORTS_H
#define TRAINER_STORE_REPORTS_H

#include "trainer/store/store.h"

struct sender {
    int64_t now_ms;
    int64_t most_nodes; /* that the store may hold; 0 for any number */
    uint64_t token;     /* a hash of the secret behind its token */
    bool vouched;       /* that token is the node's own */
    char address[48];
};

enum ingest { INGEST_STORED, INGEST_INVALID, INGEST_UNKNOWN_SCHEMA, INGEST_NO_ROOM };

/* Within the caller's transaction, whose failure overrules what this returns. A report that was
 * stored before counts as stored. Makes its text fit to show, and corrects impossible times. */
enum ingest store_report(struct store *store, picket_Report *report, const struct sender *sender,
                         struct error *err);

/* What the node last gave to keep, framed. Check the store's `sql` afterwards. */
struct blob store_memory_of(struct store *store, const char *node);

#endif
