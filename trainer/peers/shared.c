/* Many jobs at once: what they have in common is to blame. */
#include <math.h>
#include <stdio.h>

#include "trainer/peers/analysis.h"
#include "trainer/util/statistics.h"

enum { LEAST_JOBS = 3, LEAST_NODES = 8, LASTS_ROUNDS = 3, ONSET_ROUNDS = 3 };

bool peer_metric_is_widespread(const struct peer_metric *peer_metric)
{
    return peer_metric->odd_jobs >= LEAST_JOBS && peer_metric->odd >= LEAST_NODES &&
           10 * peer_metric->odd >= peer_metric->judged;
}

static bool has_just_left(const struct peer_analysis *w, const struct envelope *e, int side)
{
    const uint32_t lasts = w->persistence < LASTS_ROUNDS ? w->persistence : LASTS_ROUNDS;
    return e->side == side && e->rounds >= lasts && e->rounds < lasts + ONSET_ROUNDS;
}

/* How many jobs have just left their range on that side; 0 if phases could do as much by chance. */
static size_t count_leavers(const struct peer_analysis *w, size_t peer_metric, int side)
{
    size_t leavers = 0, jobs = 0;
    for (size_t i = 0; i < w->job_count; i++) {
        const struct envelope *e = &w->jobs[i]->envelopes[peer_metric];
        const bool counts = w->jobs[i]->count && e->seen >= ENVELOPE_WARM_UP;
        jobs += counts;
        leavers += counts && has_just_left(w, e, side);
    }
    const bool many = 2 * leavers >= jobs || (leavers >= 6 && 6 * leavers >= jobs);
    return leavers >= LEAST_JOBS && many ? leavers : 0;
}

/* The example is the job that is furthest out. */
static void describe_leavers(struct peer_analysis *w, size_t peer_metric, int side,
                             struct peer_finding *v)
{
    size_t count = 0;
    for (size_t i = 0; i < w->job_count; i++) {
        const struct envelope *e = &w->jobs[i]->envelopes[peer_metric];
        if (!w->jobs[i]->count || !has_just_left(w, e, side))
            continue;
        w->scratch[count++] = (float)(w->round - e->first);
        if (fabsf(e->now - e->usual) >= fabsf(v->observed - v->expected))
            v->observed = e->now, v->expected = e->usual;
    }
    v->start_ms = analysis_time(w, w->round - (uint32_t)quantile(w->scratch, count, 0.75));
}

/* The example is a node that has been odd for long enough. False if there is none yet. */
static bool describe_odd_nodes(const struct peer_analysis *w, size_t peer_metric,
                               struct peer_finding *v)
{
    size_t ripe = 0;
    for (size_t id = 0; id < w->node_room; id++) {
        const struct member_state *t = w->nodes[id] ? &w->nodes[id]->states[peer_metric] : NULL;
        if (t && t->streak >= w->persistence) {
            ripe++;
            v->observed = t->value, v->expected = t->median;
            v->start_ms = analysis_time(w, t->first);
        }
    }
    v->peers = w->metrics[peer_metric].odd_jobs;
    return 2 * ripe >= w->metrics[peer_metric].odd;
}

static void look_for_one(struct peer_analysis *w)
{
    struct peer_finding v = {KIND_SHARED_SERVICE, .end_ms = analysis_time(w, w->round + 1)};
    size_t peer_metric = w->metric_count;
    int best_side = 0;
    for (size_t i = 0; i < w->metric_count; i++) {
        for (int side = -1; side <= 1; side += 2) {
            const size_t leavers = count_leavers(w, i, side);
            if (leavers > v.peers)
                v.peers = leavers, peer_metric = i, best_side = side;
        }
    }
    if (best_side)
        describe_leavers(w, peer_metric, best_side, &v);
    for (size_t i = 0; peer_metric == w->metric_count && i < w->metric_count; i++)
        if (peer_metric_is_widespread(&w->metrics[i]) && describe_odd_nodes(w, i, &v))
            peer_metric = i;
    if (peer_metric == w->metric_count)
        return;
    snprintf(v.metric, sizeof v.metric, "%s", w->metrics[peer_metric].name);
    w->shared_peak = 0;
    analysis_open(w, &w->shared, &v);
}

/* Holds the departures that began with the outage, and counts the jobs that still have one. */
static size_t hold_struck_jobs(struct peer_analysis *w)
{
    size_t struck = 0;
    for (size_t i = 0; i < w->job_count; i++) {
        bool any = false;
        for (size_t peer_metric = 0; peer_metric < w->metric_count; peer_metric++) {
            struct envelope *e = &w->jobs[i]->envelopes[peer_metric];
            const int64_t after = (analysis_time(w, e->first) - w->shared->start_ms) / w->length_ms;
            e->held |= e->side && after >= -1 && after <= 2 * (int64_t)ONSET_ROUNDS;
            any |= e->held;
        }
        struck += any && w->round - w->jobs[i]->round < ONSET_ROUNDS;
    }
    return struck;
}

static bool is_young(const struct peer_analysis *w, const struct tracked_job *job)
{
    return analysis_time(w, job->first + w->persistence) >= w->shared->start_ms;
}

/* What a job has learned during the outage, of its range and its ranks, does not hold after it. */
static void forget_young_jobs(struct peer_analysis *w)
{
    for (size_t i = 0; i < w->job_count; i++)
        if (!w->jobs[i]->finding && is_young(w, w->jobs[i]))
            memset(w->jobs[i]->envelopes, 0, w->metric_count * sizeof(struct envelope));
    for (size_t id = 0; id < w->node_room; id++) {
        struct tracked_node *node = w->nodes[id];
        if (node && !node->finding && is_young(w, node->job)) {
            memset(node->states, 0, w->metric_count * sizeof *node->states);
            for (size_t i = 0; i < node->gpus * w->gpu_metrics; i++)
                node->gpu_states[i] = (struct member_state){0};
        }
    }
}

void shared_judge(struct peer_analysis *w)
{
    if (!w->shared)
        look_for_one(w);
    if (!w->shared)
        return;
    const size_t struck = hold_struck_jobs(w);
    w->shared_peak = struck > w->shared_peak ? struck : w->shared_peak;
    bool lasts = struck >= 2 && 4 * struck > w->shared_peak;
    for (size_t i = 0; i < w->metric_count; i++)
        lasts |= peer_metric_is_widespread(&w->metrics[i]);
    if (lasts) {
        w->shared->end_ms = analysis_time(w, w->round + 1);
    } else if (analysis_time(w, w->round) - w->shared->end_ms >= w->length_ms) {
        for (size_t i = 0; i < w->job_count; i++)
            for (size_t peer_metric = 0; !w->jobs[i]->finding && peer_metric < w->metric_count;
                 peer_metric++)
                w->jobs[i]->envelopes[peer_metric].held = false;
        forget_young_jobs(w);
        analysis_close(w, &w->shared);
    }
}
