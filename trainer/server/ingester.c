#include "trainer/server/ingester.h"

#include "common/clock.h"
#include "trainer/util/frame.h"

static struct answer answer_to(const struct incoming *in)
{
    static const unsigned statuses[] = {
        [INGEST_INVALID] = MHD_HTTP_BAD_REQUEST,
        [INGEST_UNKNOWN_SCHEMA] = WIRE_STATUS_UNKNOWN_SCHEMA,
        [INGEST_NO_ROOM] = MHD_HTTP_FORBIDDEN,
    };
    if (in->result != INGEST_STORED)
        return (struct answer){statuses[in->result], .err = in->err};
    traffic.reports++;
    return (struct answer){MHD_HTTP_OK, frame_pack(picket_Ack_fields, &in->ack)};
}

static void store_all(struct ingester *ingester, struct incoming *first)
{
    const struct settings *in_force = settings_now(ingester->settings);
    const struct ingest_settings settings = {in_force->max_nodes, in_force->training_share};
    struct answer failure = {MHD_HTTP_SERVICE_UNAVAILABLE};
    const bool durable =
        ingest_reports(&ingester->store, &settings, clock_wall_ms(), first, &failure.err);
    for (struct incoming *in = first, *next; in; in = next) {
        struct delivery *delivery = (struct delivery *)in;
        next = in->next; /* once it is resumed, it may be freed */
        delivery->answer = durable ? answer_to(in) : failure;
        MHD_resume_connection(delivery->connection);
    }
}

static void *run(void *context)
{
    struct ingester *ingester = context;
    pthread_mutex_lock(&ingester->lock);
    while (ingester->running || ingester->first) {
        struct incoming *first = ingester->first;
        if (!first) {
            pthread_cond_wait(&ingester->changed, &ingester->lock);
            continue;
        }
        ingester->first = NULL;
        ingester->last = &ingester->first;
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
    store_tune_for_writing(&ingester->store);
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
        *ingester->last = &delivery->incoming;
        ingester->last = &delivery->incoming.next;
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
