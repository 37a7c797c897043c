#include "trainer/replay/incidents.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "proto/units.h"

bool incident_follow(struct incident *incident, const struct mrt_detector *detector,
                     struct mrt_verdict verdict)
{
    if (verdict.event == MRT_OPENED)
        *incident = (struct incident){incident->node, detector->time_ms, .departure = -1};
    incident->open = verdict.alert;
    if (!verdict.alert)
        return verdict.event == MRT_CLOSED;
    incident->last_ms = detector->time_ms;
    incident->peak = fmaxf(incident->peak, verdict.score / verdict.threshold);
    if (detector->departure > incident->departure) {
        incident->departure = detector->departure;
        incident->cause_count = mrt_detector_explain(detector, incident->causes);
    }
    return false;
}

void incidents_add(struct incidents *incidents, const struct incident *incident)
{
    if (incidents->count++ < INCIDENTS_KEPT) {
        incidents->kept[incidents->count - 1] = *incident;
        return;
    }
    struct incident *mildest = incidents->kept;
    for (size_t i = 1; i < INCIDENTS_KEPT; i++)
        mildest = incidents->kept[i].peak < mildest->peak ? &incidents->kept[i] : mildest;
    if (incident->peak > mildest->peak)
        *mildest = *incident;
}

static int worst_first(const void *a, const void *b)
{
    const struct incident *x = a, *y = b;
    return (x->peak < y->peak) - (x->peak > y->peak);
}

static int earliest_first(const void *a, const void *b)
{
    const struct incident *x = a, *y = b;
    return x->start_ms == y->start_ms  ? strcmp(x->node, y->node)
           : x->start_ms < y->start_ms ? -1
                                       : 1;
}

size_t incidents_pick(struct incidents *incidents, size_t most)
{
    const size_t kept = incidents->count < INCIDENTS_KEPT ? incidents->count : INCIDENTS_KEPT;
    qsort(incidents->kept, kept, sizeof *incidents->kept, worst_first);
    most = most < kept ? most : kept;
    qsort(incidents->kept, most, sizeof *incidents->kept, earliest_first);
    return most;
}

void incident_add_causes(struct text *out, const struct incident *incident,
                         const struct mrt_model *model)
{
    for (const struct mrt_cause *cause = incident->causes;
         cause < incident->causes + incident->cause_count; cause++) {
        text_add(out, "%s", cause == incident->causes ? "" : "; ");
        const char *name = mrt_model_name(model, cause->metric);
        describe_cause(out, name, unit_of_name(name), cause->observed, cause->expected);
    }
}
