#include "agent/uplink/uplink.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "agent/state/findings.h"
#include "agent/state/persist.h"
#include "agent/status/status.h"
#include "agent/system/process.h"
#include "agent/uplink/http.h"
#include "agent/uplink/signed_model.h"
#include "common/clock.h"
#include "common/hash.h"
#include "common/log.h"

enum {
    REPORT_BYTES = SPOOL_MAX_ITEM + 8192, /* an item, the metric names and the status */
    FIRST_RETRY_MS = 250,
    MODEL_RETRY_ACKS = 10, /* before a model that was refused is fetched again */
    STAGGER_SAMPLES = 20,
};

static struct {
    const struct uplink_settings *settings;
    int64_t stagger_ms;

    /* Shared with the tick. */
    struct spool spool;
    _Atomic float training_share;
    struct scorer *_Atomic offered, *_Atomic retired;

    /* The thread's own. */
    struct http http;
    uint64_t stream, sequence;
    bool schema_known, ever_reached;
    _Atomic bool recalled; /* there is no more to learn of earlier agents */
    uint64_t model, refused_model;
    unsigned model_retry_in;
    struct complaint link_complaint, model_complaint;
    uint8_t raw[REPORT_BYTES], frame[WIRE_FRAME_BYTES(REPORT_BYTES)];
} uplink;

struct scorer *uplink_saved_model(const struct uplink_settings *settings)
{
    const struct path path = path_join(settings->state_dir, "model");
    struct blob saved;
    struct error err;
    if (!file_read(path.text, WIRE_MAX_MODEL, &saved, &err))
        return NULL;
    struct scorer *scorer = signed_model_open((struct slice){saved.bytes, saved.size},
                                              settings->model_key, settings->node, &err);
    free(saved.bytes);
    if (!scorer)
        log_line("warning: left the saved model %s unused: %s; the trainer will send one",
                 path.text, err.cause);
    return scorer;
}

static void note_link(const struct error *trouble)
{
    struct status *status = status_lock();
    status->trainer_reached = !trouble;
    snprintf(status->trainer_problem, sizeof status->trainer_problem, "%s",
             trouble ? trouble->cause : "");
    status_unlock();
    if (trouble) {
        log_complain(&uplink.link_complaint, trouble);
    } else if (log_withdraw(&uplink.link_complaint) || !uplink.ever_reached) {
        log_line("reporting to the trainer");
        uplink.ever_reached = true;
    }
}

/* Tells the trainer too, whose operator is the one who can mend it. */
static void note_model(const struct error *trouble)
{
    struct status *status = status_lock();
    char *problem = status->summary.problem;
    const bool news = trouble ? !problem[0] : problem[0];
    snprintf(problem, sizeof status->summary.problem, "%s", trouble ? trouble->cause : "");
    status_unlock();
    if (trouble)
        log_complain(&uplink.model_complaint, trouble);
    else
        log_withdraw(&uplink.model_complaint);
    if (news)
        uplink_send(SPOOL_STATUS, &(picket_Report){0});
}

static bool fetch(const char *route, struct http_reply *reply, struct error *err)
{
    char target[320];
    snprintf(target, sizeof target, "%s?node=%s", route, uplink.settings->node);
    return http_request(&uplink.http, target, (struct slice){0}, WIRE_MAX_MODEL, reply, err);
}

/* A diskless node has lost its state folder with its reboot, and the trainer has a copy. */
static bool recall(struct error *err)
{
    struct http_reply reply;
    picket_Memory memory = {0};
    if (uplink.recalled || !fetch(WIRE_ROUTE_MEMORY, &reply, err))
        return uplink.recalled;
    char *raw = calloc(SPOOL_MAX_ITEM + 1, 1);
    if (reply.status != HTTP_OK)
        http_refusal(&reply, "a request", err);
    else if (raw &&
             wire_unpack((struct slice){reply.body.bytes, reply.body.size}, raw, SPOOL_MAX_ITEM,
                         picket_Memory_fields, &memory, err) &&
             memory.text.size)
        persist_take((char *)memory.text.bytes);
    free(raw);
    free(reply.body.bytes);
    uplink.recalled = reply.status == HTTP_OK;
    persist_touch();
    return uplink.recalled;
}

static struct scorer *fetch_model(struct error *err)
{
    const struct uplink_settings *settings = uplink.settings;
    struct http_reply reply;
    if (!fetch(WIRE_ROUTE_MODEL, &reply, err))
        return NULL;
    const struct slice frame = {reply.body.bytes, reply.body.size};
    struct scorer *scorer = NULL;
    if (reply.status == HTTP_OK)
        scorer = signed_model_open(frame, settings->model_key, settings->node, err);
    else
        http_refusal(&reply, "to send it", err);
    struct error unsaved;
    if (scorer && !file_replace(path_join(settings->state_dir, "model").text, frame.bytes,
                                frame.size, 0600, &unsaved))
        log_warning(&unsaved);
    free(reply.body.bytes);
    return scorer;
}

static void follow_model(uint64_t wanted)
{
    if (!uplink.settings->takes_models || !wanted || wanted == uplink.model) {
        note_model(NULL);
        return;
    }
    if (wanted == uplink.refused_model && --uplink.model_retry_in)
        return;
    struct error err;
    struct scorer *scorer = fetch_model(&err);
    if (!scorer) {
        uplink.refused_model = wanted;
        uplink.model_retry_in = MODEL_RETRY_ACKS;
        error_prefix(&err, uplink.model
                               ? "refused the trainer's model and kept the previous one"
                               : "refused the trainer's model and kept the built-in detector");
        note_model(&err);
        return;
    }
    uplink.model = scorer->model.id;
    uplink.refused_model = 0;
    note_model(NULL);
    process_stay_resident();
    scorer_free(atomic_exchange(&uplink.retired, NULL));
    scorer_free(atomic_exchange(&uplink.offered, scorer));
}

/* Protobuf messages merge when they are joined, so the spooled item only needs the rest of the
 * report after it. Returns the frame's size. */
static size_t frame_report(size_t item_size)
{
    picket_Report report = {
        .stream = uplink.stream,
        .sequence = uplink.sequence,
        .interval_ms = (uint32_t)uplink.settings->interval_ms,
        .schema = hash_fnv1a(catalogue_names, catalogue_names_bytes),
        .metric_names = {catalogue_names, uplink.schema_known ? 0 : catalogue_names_bytes},
        .has_status = true,
    };
    snprintf(report.node, sizeof report.node, "%s", uplink.settings->node);
    snprintf(report.group, sizeof report.group, "%s", uplink.settings->group);
    const uint64_t dropped = spool_count_dropped(&uplink.spool, 0);
    struct status *status = status_lock();
    status->summary.dropped = dropped;
    report.status = status->summary;
    report.status.tls_key = hash_fnv1a(uplink.settings->trainer_keys[1], WIRE_KEY_BYTES);
    report.status.state = status_state(status);
    char failing[WIRE_MAX_FAILING + 1];
    struct text out = TEXT_IN(failing);
    for (const struct source_health *s = status->sources; s < status->sources + SOURCE_COUNT; s++)
        if (s->state == SOURCE_FAILING)
            text_add(&out, "%s: %s\n", s->name, s->reason);
    report.failing = (struct slice){failing, out.length};
    status_unlock();
    const size_t size = item_size + wire_encode(picket_Report_fields, &report,
                                                uplink.raw + item_size, REPORT_BYTES - item_size);
    return wire_pack(uplink.raw, size, uplink.frame, sizeof uplink.frame);
}

static bool read_ack(const struct http_reply *reply, picket_Ack *ack, struct error *err)
{
    uint8_t raw[WIRE_MAX_ACK];
    if (!wire_unpack((struct slice){reply->body.bytes, reply->body.size}, raw, sizeof raw,
                     picket_Ack_fields, ack, err))
        return FAIL_IN(err, "the trainer's acknowledgement");
    return ack->sequence == uplink.sequence ||
           FAIL(err, "see the trainer's log", "the trainer acknowledged another report");
}

enum outcome { DELIVERED, HOPELESS, TRY_AGAIN };

static enum outcome try_report(size_t item_size, picket_Ack *ack, struct error *err)
{
    struct http_reply reply;
    for (;;) {
        if (!recall(err))
            return TRY_AGAIN;
        const struct slice frame = {uplink.frame, frame_report(item_size)};
        if (!http_request(&uplink.http, WIRE_ROUTE_REPORT, frame, WIRE_MAX_ACK, &reply, err))
            return TRY_AGAIN;
        if (reply.status != WIRE_STATUS_UNKNOWN_SCHEMA || !uplink.schema_known)
            break;
        uplink.schema_known = false;
        free(reply.body.bytes);
    }
    enum outcome outcome = TRY_AGAIN;
    if (reply.status != HTTP_OK) {
        http_refusal(&reply, "a report", err);
        if (reply.status == HTTP_BAD_REQUEST || reply.status == HTTP_TOO_LARGE)
            outcome = HOPELESS;
    } else if (read_ack(&reply, ack, err)) {
        outcome = DELIVERED;
    }
    free(reply.body.bytes);
    return outcome;
}

/* One report at a time, under one sequence number, until the trainer has it or rejects it. */
static void deliver(size_t item_size)
{
    picket_Ack ack = {0};
    struct error err;
    enum outcome outcome;
    uplink.sequence++;
    for (int64_t wait_ms = FIRST_RETRY_MS;
         (outcome = try_report(item_size, &ack, &err)) == TRY_AGAIN;
         wait_ms = wait_ms < MINUTE_MS / 2 ? 2 * wait_ms : MINUTE_MS) {
        note_link(&err);
        const double share = 0.5 + 0.5 * process_chance(); /* so a fleet does not return at once */
        const struct timespec pause = clock_timespec((int64_t)((double)wait_ms * 1e6 * share));
        nanosleep(&pause, NULL);
    }
    note_link(outcome == DELIVERED ? NULL : &err);
    if (outcome == HOPELESS) {
        spool_count_dropped(&uplink.spool, 1);
        return;
    }
    uplink.schema_known = true;
    uplink.training_share = ack.training_share;
    for (size_t i = 0; i < ack.clear_count; i++)
        if (ack.clear[i])
            findings_clear(ack.clear[i]);
    follow_model(ack.model);
}

static void *run(void *unused)
{
    (void)unused;
    process_random(&uplink.stream, sizeof uplink.stream);
    for (;;) {
        const size_t item_size = spool_take(&uplink.spool, uplink.raw);
        scorer_free(atomic_exchange(&uplink.retired, NULL));
        deliver(item_size);
    }
    return NULL;
}

bool uplink_start(const struct uplink_settings *settings, uint64_t model, struct error *err)
{
    uplink.settings = settings;
    uplink.model = model;
    uplink.training_share = 1;
    uplink.stagger_ms =
        (int64_t)(process_chance() * (double)(STAGGER_SAMPLES * settings->interval_ms));
    uplink.http.token = settings->token;
    uplink.http.tls.server = settings->trainer;
    uplink.http.tls.fd = -1;
    memcpy(uplink.http.tls.keys, settings->trainer_keys, sizeof settings->trainer_keys);
    uplink.recalled = persist_found();
    spool_init(&uplink.spool);
    uplink_send(SPOOL_STATUS, &(picket_Report){0});
    return process_spawn(run, NULL, err);
}

/* Nodes that boot together also fill their summaries together, so each holds its routine reports
 * back by a delay of its own. */
void uplink_send(enum spool_class class, const picket_Report *report)
{
    const int64_t delay_ms = class >= SPOOL_SUMMARY ? uplink.stagger_ms : 0;
    spool_put(&uplink.spool, class, report, clock_steady_ms() + delay_ms);
}

/* It waits until the ticks have reported the findings that it tells of. */
void uplink_share_memory(struct slice text)
{
    picket_Report report = {.has_memory = true};
    if (text.size <= WIRE_MAX_KEPT)
        report.memory.text = text;
    if (uplink.recalled)
        spool_put(&uplink.spool, SPOOL_MEMORY, &report,
                  clock_steady_ms() + 3 * uplink.settings->interval_ms + SECOND_MS / 4);
}

bool uplink_wants_training(double odds)
{
    return process_chance() < odds * (double)uplink.training_share;
}

struct scorer *uplink_new_model(void)
{
    return uplink.offered ? atomic_exchange(&uplink.offered, NULL) : NULL;
}

void uplink_retire(struct scorer *scorer)
{
    scorer_free(atomic_exchange(&uplink.retired, scorer)); /* null, unless two swaps raced */
}
