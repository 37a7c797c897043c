#include "trainer/peers/finding.h"

#include <math.h>

#include "proto/units.h"

void peer_finding_describe(struct text *out, const struct peer_finding *v)
{
    if (v->kind == KIND_HUNG_COLLECTIVE)
        text_add(out, "the GPUs of %zu nodes are busy at low power, and their fabric is silent: ",
                 v->peers);
    else if (v->kind == KIND_JOB_SLOWED)
        text_add(out, "the job has slowed on all its %zu nodes: ", v->peers);
    else if (v->kind == KIND_SHARED_SERVICE)
        text_add(out, "%zu jobs changed at once: ", v->peers);
    if (v->kind != KIND_STRAGGLER) {
        describe_cause(out, v->metric, unit_of_name(v->metric), v->observed, v->expected);
        return;
    }
    text_add(out, "%s is ", v->metric);
    describe_value(out, unit_of_name(v->metric), v->observed);
    text_add(out, ", where %zu other %s have ", v->peers,
             v->gpu[0] ? "GPUs of the node" : "nodes of the job");
    describe_value(out, unit_of_name(v->metric), v->expected);
    const double share = fabs((double)v->observed / v->expected - 1);
    if (share < 10)
        text_add(out, " (%.0f%% %s)", 100 * share, v->observed > v->expected ? "more" : "less");
}

json_t *peer_finding_to_json(const struct peer_finding *v, bool over)
{
    char message[512];
    struct text out = TEXT_IN(message);
    peer_finding_describe(&out, v);
    return json_pack(
        "{s:o, s:o, s:o, s:o, s:o, s:s, s:s, s:o, s:o, s:o, s:o, s:I, s:b, s:o, s:s}", "job",
        json_text(v->job), "node", json_text(v->node), "metric", json_text(v->metric), "start",
        json_time(v->start_ms), "end", v->open && !over ? json_null() : json_time(v->end_ms),
        "kind", alert_kinds[v->kind].name, "blame", alert_kinds[v->kind].blame, "gpu",
        json_text(v->gpu), "observed", json_float(v->observed), "expected", json_float(v->expected),
        "deviations", json_float(v->kind == KIND_STRAGGLER ? v->deviations : NAN), "peers",
        (json_int_t)v->peers, "open", v->open, "message", json_text(message), "remedy",
        alert_kinds[v->kind].remedy);
}
