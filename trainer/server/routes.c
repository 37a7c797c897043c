#include "trainer/server/routes.h"

#include <microhttpd.h>
#include <stdlib.h>

#include "proto/host/clock.h"
#include "trainer/frame.h"
#include "trainer/store/models.h"
#include "trainer/store/reports.h"

struct answer route_report(struct store *store, struct slice body, double training_share)
{
    static const unsigned statuses[] = {
        [INGEST_STORED] = MHD_HTTP_OK,
        [INGEST_INVALID] = MHD_HTTP_BAD_REQUEST,
        [INGEST_UNKNOWN_SCHEMA] = WIRE_STATUS_UNKNOWN_SCHEMA,
        [INGEST_FAILED] = MHD_HTTP_SERVICE_UNAVAILABLE,
    };
    struct answer answer = {MHD_HTTP_BAD_REQUEST};
    picket_Report report = {0};
    struct blob raw;
    if (frame_unpack(body, WIRE_MAX_REPORT, picket_Report_fields, &report, &raw, &answer.why))
        answer.status = statuses[store_report(store, &report, clock_wall_ms(), &answer.why)];
    free(raw.bytes);
    if (answer.status != MHD_HTTP_OK)
        return answer;

    const uint64_t model = store_current_model(store, report.group);
    const picket_Ack ack = {report.sequence, model, model ? (float)training_share : 1};
    if (sql_check(&store->sql, &answer.why))
        answer.body = frame_pack(picket_Ack_fields, &ack);
    else
        answer.status = MHD_HTTP_SERVICE_UNAVAILABLE;
    return answer;
}

struct answer route_model(struct store *store, const char *node)
{
    struct answer answer = {MHD_HTTP_OK, store_model_for(store, node ? node : "")};
    if (!sql_check(&store->sql, &answer.why)) {
        answer.status = MHD_HTTP_SERVICE_UNAVAILABLE;
    } else if (!answer.body.size) {
        answer.status = MHD_HTTP_NOT_FOUND;
        fault_set(&answer.why, "wait for the first training", "there is no model yet");
    }
    return answer;
}
