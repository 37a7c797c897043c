/* Many jobs at once: what they have in common is to blame. */
#include <math.h>
#include <stdio.h>

#include "trainer/peers/analysis.h"
#include "trainer/util/statistics.h"

enum { LEAST_JOBS = 3, LEAST_NODES = 8, LASTS_ROUNDS = 3, ONSET_ROUNDS = 3 };

bool gauge_is_widespread(const struct gauge *gauge)
{
    return gauge->odd_jobs >= LEAST_JOBS && gauge->odd >= LEAST_NODES &&
           10 * gauge->odd >= gauge->judged;
}

static bool has_just_left(const struct watch *w, const struct envelope *e, int side)
{
    const uint32_t lasts = w->persistence < LASTS_ROUNDS ? w->persistence : LASTS_ROUNDS;
    return e->side == side && e->rounds >= lasts && e->rounds < lasts + ONSET_ROUNDS;
}

/* How many jobs have just left their range on that side; 0 if phases could do as much by chance. */
static size_t count_leavers(const struct watch *w, size_t gauge, int side)
{
    size_t leavers = 0, jobs = 0;
    for (size_t i = 0; i < w->job_count; i++) {
        const struct envelope *e = &w->jobs[i]->envelopes[gauge];
        const bool counts = w->jobs[i]->count && e->seen >= ENVELOPE_WARM_UP;
        jobs += counts;
        leavers += counts && has_just_left(w, e, side);
    }
    const bool many = 2 * leavers >= jobs || (leavers >= 6 && 6 * leavers >= jobs);
    return leavers >= LEAST_JOBS && many ? leavers : 0;
}

/* The example is the job that is furthest out. */
static void describe_leavers(struct watch *w, size_t gauge, int side, struct verdict *v)
{
    size_t count = 0;
    for (size_t i = 0; i < w->job_count; i++) {
        const struct envelope *e = &w->jobs[i]->envelopes[gauge];
        if (!w->jobs[i]->count || !has_just_left(w, e, side))
            continue;
        w->scratch[count++] = (float)(w->round - e->first);
        if (fabsf(e->now - e->usual) >= fabsf(v->observed - v->expected))
            v->observed = e->now, v->expected = e->usual;
    }
    v->start_ms = watch_time(w, w->round - (uint32_t)quantile(w->scratch, count, 0.75));
}

/* The example is a node that has been odd for long enough. False if there is none yet. */
static bool describe_odd_nodes(const struct watch *w, size_t gauge, struct verdict *v)
{
    size_t ripe = 0;
    for (size_t id = 0; id < w->node_room; id++) {
        const struct track *t = w->nodes[id] ? &w->nodes[id]->tracks[gauge] : NULL;
        if (t && t->streak >= w->persistence) {
            ripe++;
            v->observed = t->value, v->expected = t->median;
            v->start_ms = watch_time(w, t->first);
        }
    }
    v->peers = w->gauges[gauge].odd_jobs;
    return 2 * ripe >= w->gauges[gauge].odd;
}

static void look_for_one(struct watch *w)
{
    struct verdict v = {VERDICT_SHARED, .end_ms = watch_time(w, w->round + 1)};
    size_t gauge = w->gauge_count;
    int best_side = 0;
    for (size_t i = 0; i < w->gauge_count; i++) {
        for (int side = -1; side <= 1; side += 2) {
            const size_t leavers = count_leavers(w, i, side);
            if (leavers > v.peers)
                v.peers = leavers, gauge = i, best_side = side;
        }
    }
    if (best_side)
        describe_leavers(w, gauge, best_side, &v);
    for (size_t i = 0; gauge == w->gauge_count && i < w->gauge_count; i++)
        if (gauge_is_widespread(&w->gauges[i]) && describe_odd_nodes(w, i, &v))
            gauge = i;
    if (gauge == w->gauge_count)
        return;
    snprintf(v.metric, sizeof v.metric, "%s", w->gauges[gauge].name);
    w->shared_peak = 0;
    watch_open(w, &w->shared, &v);
}

/* Holds the departures that began with the outage, and counts the jobs that still have one. */
static size_t hold_struck_jobs(struct watch *w)
{
    size_t struck = 0;
    for (size_t i = 0; i < w->job_count; i++) {
        bool any = false;
        for (size_t gauge = 0; gauge < w->gauge_count; gauge++) {
            struct envelope *e = &w->jobs[i]->envelopes[gauge];
            const int64_t after = (watch_time(w, e->first) - w->shared->start_ms) / w->length_ms;
            e->held |= e->side && after >= -1 && after <= 2 * (int64_t)ONSET_ROUNDS;
            any |= e->held;
        }
        struck += any && w->round - w->jobs[i]->round < ONSET_ROUNDS;
    }
    return struck;
}

static bool is_young(const struct watch *w, const struct watched_job *job)
{
    return watch_time(w, job->first + w->persistence) >= w->shared->start_ms;
}

/* What a job has learned during the outage, of its range and its ranks, does not hold after it. */
static void forget_young_jobs(struct watch *w)
{
    for (size_t i = 0; i < w->job_count; i++)
        if (!w->jobs[i]->verdict && is_young(w, w->jobs[i]))
            memset(w->jobs[i]->envelopes, 0, w->gauge_count * sizeof(struct envelope));
    for (size_t id = 0; id < w->node_room; id++) {
        struct watched_node *node = w->nodes[id];
        if (node && !node->verdict && is_young(w, node->job)) {
            memset(node->tracks, 0, w->gauge_count * sizeof *node->tracks);
            for (size_t i = 0; i < node->gpus * w->gpu_gauges; i++)
                node->gpu_tracks[i] = (struct track){0};
        }
    }
}

void shared_judge(struct watch *w)
{
    if (!w->shared)
        look_for_one(w);
    if (!w->shared)
        return;
    const size_t struck = hold_struck_jobs(w);
    w->shared_peak = struck > w->shared_peak ? struck : w->shared_peak;
    bool lasts = struck >= 2 && 4 * struck > w->shared_peak;
    for (size_t i = 0; i < w->gauge_count; i++)
        lasts |= gauge_is_widespread(&w->gauges[i]);
    if (lasts) {
        w->shared->end_ms = watch_time(w, w->round + 1);
    } else if (watch_time(w, w->round) - w->shared->end_ms >= w->length_ms) {
        for (size_t i = 0; i < w->job_count; i++)
            for (size_t gauge = 0; !w->jobs[i]->verdict && gauge < w->gauge_count; gauge++)
                w->jobs[i]->envelopes[gauge].held = false;
        forget_young_jobs(w);
        watch_close(w, &w->shared);
    }
}
