#include "trainer/replay/incidents.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "proto/units.h"

bool incident_follow(struct incident *incident, const struct mrt_detector *detector,
                     const struct mrt_verdict *whole, enum mrt_term term)
{
    const struct mrt_term_verdict *verdict = &whole->terms[term];
    if (verdict->event == MRT_OPENED)
        *incident = (struct incident){incident->node, whole->time_ms, .notice = verdict->notice,
                                      .departure = -1};
    incident->open = verdict->alert;
    if (!verdict->alert)
        return verdict->event == MRT_CLOSED;
    incident->last_ms = whole->time_ms;
    incident->peak = fmaxf(incident->peak, verdict->score / verdict->threshold);
    if (verdict->departure > incident->departure) {
        incident->departure = verdict->departure;
        incident->why = mrt_detector_explain(detector, term);
        incident->diagnosis = diagnose(term, verdict);
    }
    return false;
}

static int worst_first(const void *a, const void *b)
{
    const struct incident *x = a, *y = b;
    return x->notice != y->notice ? x->notice - y->notice
                                  : (x->peak < y->peak) - (x->peak > y->peak);
}

void incidents_add(struct incidents *incidents, const struct incident *incident)
{
    incidents->notices += incident->notice;
    if (incidents->count++ < INCIDENTS_KEPT) {
        incidents->kept[incidents->count - 1] = *incident;
        return;
    }
    struct incident *mildest = incidents->kept;
    for (size_t i = 1; i < INCIDENTS_KEPT; i++)
        mildest = worst_first(&incidents->kept[i], mildest) > 0 ? &incidents->kept[i] : mildest;
    if (worst_first(incident, mildest) < 0)
        *mildest = *incident;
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
    const struct mrt_cause *const causes = incident->why.causes;
    text_add(out, "%s%s", incident->diagnosis->words, incident->notice ? " (a notice)" : "");
    for (const struct mrt_cause *cause = causes; cause < causes + incident->why.count; cause++) {
        text_add(out, "%s", cause == causes ? ": " : "; ");
        const char *name = mrt_model_name(model, cause->metric);
        describe_cause(out, name, unit_of_name(name), cause->observed, cause->expected);
    }
}
