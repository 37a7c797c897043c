/* The thread that stores reports. All that came during one commit go into the next, so the disk is
 * synced once for many, and none is answered before that. */
#ifndef TRAINER_SERVER_INGEST_H
#define TRAINER_SERVER_INGEST_H

#include <pthread.h>

#include "trainer/http/answer.h"
#include "trainer/settings.h"
#include "trainer/store/reports.h"

struct delivery {
    struct delivery *next;
    struct MHD_Connection *connection;
    struct sender sender;
    picket_Report report;
    struct blob raw; /* which the report points into */
    struct answer answer;
};

/* Starts zeroed. */
struct ingester {
    const struct settings *settings;
    struct store store;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct delivery *first, **last;
    bool running;
};

bool ingester_start(struct ingester *ingester, const struct settings *settings, struct error *err);

/* Suspends the connection until the delivery has its answer. False once it is stopping. */
bool ingester_take(struct ingester *ingester, struct delivery *delivery);

/* Answers all that it has taken. */
void ingester_stop(struct ingester *ingester);

#endif
