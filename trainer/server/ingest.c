#include "trainer/server/ingest.h"

#include <stdlib.h>

#include "common/clock.h"
#include "trainer/alerts/alerts.h"
#include "trainer/alerts/grouping.h"
#include "trainer/store/models.h"
#include "trainer/util/frame.h"

static void store_one(struct ingester *ingester, struct delivery *d)
{
    static const unsigned statuses[] = {
        [INGEST_STORED] = MHD_HTTP_OK,
        [INGEST_INVALID] = MHD_HTTP_BAD_REQUEST,
        [INGEST_UNKNOWN_SCHEMA] = WIRE_STATUS_UNKNOWN_SCHEMA,
        [INGEST_NO_ROOM] = MHD_HTTP_FORBIDDEN,
    };
    d->answer.status =
        statuses[store_report(&ingester->store, &d->report, &d->sender, &d->answer.err)];
    if (d->answer.status != MHD_HTTP_OK)
        return;
    const uint64_t model = store_model_id_for(&ingester->store, d->report.node);
    picket_Ack ack = {d->report.sequence, model,
                      model ? (float)ingester->settings->training_share : 1};
    alerts_add_clears(&ingester->store.sql, &d->report, &ack);
    d->answer.body = frame_pack(picket_Ack_fields, &ack);
}

static void store_all(struct ingester *ingester, struct delivery *first)
{
    struct error err;
    sql_script(&ingester->store.sql, "BEGIN IMMEDIATE");
    const int64_t before = storms_changes(&ingester->store.sql);
    for (struct delivery *d = first; d; d = d->next)
        store_one(ingester, d);
    if (storms_changes(&ingester->store.sql) != before)
        storms_fold(&ingester->store.sql, clock_wall_ms(), before);
    const bool durable = sql_commit(&ingester->store.sql, &err);
    for (struct delivery *d = first, *next; d; d = next) {
        next = d->next; /* once it is resumed, it may be freed */
        if (!durable)
            d->answer = (struct answer){MHD_HTTP_SERVICE_UNAVAILABLE, d->answer.body, err};
        traffic.reports += d->answer.status == MHD_HTTP_OK;
        MHD_resume_connection(d->connection);
    }
}

static void *run(void *context)
{
    struct ingester *ingester = context;
    pthread_mutex_lock(&ingester->lock);
    while (ingester->running || ingester->first) {
        struct delivery *first = ingester->first;
        if (!first) {
            pthread_cond_wait(&ingester->changed, &ingester->lock);
            continue;
        }
        *(ingester->last = &ingester->first) = NULL;
        pthread_mutex_unlock(&ingester->lock);
        store_all(ingester, first);
        pthread_mutex_lock(&ingester->lock);
    }
    pthread_mutex_unlock(&ingester->lock);
    return NULL;
}

bool ingester_start(struct ingester *ingester, const struct settings *settings, struct error *err)
{
    ingester->settings = settings;
    ingester->last = &ingester->first;
    pthread_mutex_init(&ingester->lock, NULL);
    pthread_cond_init(&ingester->changed, NULL);
    if (!store_open(&ingester->store, settings->dir, err))
        return false;
    sql_script(&ingester->store.sql,
               "PRAGMA cache_size = -65536; PRAGMA wal_autocheckpoint = 8000");
    ingester->running = true;
    if (pthread_create(&ingester->thread, NULL, run, ingester) != 0)
        ingester->running = FAIL(err, "raise the limit on threads", "cannot start a thread");
    return ingester->running;
}

bool ingester_take(struct ingester *ingester, struct delivery *delivery)
{
    pthread_mutex_lock(&ingester->lock);
    const bool taken = ingester->running;
    if (taken) {
        MHD_suspend_connection(delivery->connection);
        *ingester->last = delivery;
        ingester->last = &delivery->next;
        pthread_cond_signal(&ingester->changed);
    }
    pthread_mutex_unlock(&ingester->lock);
    return taken;
}

void ingester_stop(struct ingester *ingester)
{
    if (ingester->running) {
        pthread_mutex_lock(&ingester->lock);
        ingester->running = false;
        pthread_cond_signal(&ingester->changed);
        pthread_mutex_unlock(&ingester->lock);
        pthread_join(ingester->thread, NULL);
    }
    store_close(&ingester->store);
}
