/* Checks a decoded report and stores it, whole or not at all. */
#ifndef TRAINER_STORE_REPORTS_H
#define TRAINER_STORE_REPORTS_H

#include "trainer/store/store.h"

enum ingest {
    INGEST_STORED, /* on disk, now or before */
    INGEST_INVALID,
    INGEST_UNKNOWN_SCHEMA,
    INGEST_FAILED, /* the store's fault; the agent should try again */
};

/* Makes the report's text fit to show, and corrects times that cannot be right. */
enum ingest store_report(struct store *store, picket_Report *report, int64_t now_ms,
                         struct fault *why);

#endif
