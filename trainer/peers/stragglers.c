/* One node against the others of its job, and one GPU against the others of its node. */
#include <math.h>
#include <stdio.h>

#include "trainer/peers/analysis.h"

/* Where many of a group go their own way, that is the job's doing. */
static size_t compare(struct watch *w, struct pack *pack, size_t count, const struct gauge *gauge,
                      const struct watched_job *job)
{
    const struct judging how = {w->round, w->persistence, gauge_floor(gauge),
                                job->envelopes[gauge - w->gauges].side != 0};
    if (count < LEAST_PEERS || gauge->meaning.role == ROLE_POWER_LIMIT)
        return 0;
    const size_t odd = peers_compare(pack, w->members, count, how, w->scratch);
    for (size_t i = 0; odd > 2 && odd > count / 4 && i < count; i++)
        w->members[i].track->odd = false;
    return odd;
}

static void compare_gpus(struct watch *w, struct watched_node *node)
{
    const struct gauge *gauges = w->gauges + w->gauge_count - w->gpu_gauges;
    size_t load = 0;
    while (load < w->gpu_gauges && gauges[load].meaning.role != ROLE_GPU_LOAD)
        load++;
    for (size_t gpu = 0; gpu < node->gpus; gpu++)
        node->gpu_list[gpu].worked |=
            load == w->gpu_gauges ||
            node->gpu_values[gpu * w->gpu_gauges + load] > 2 * gauge_floor(&gauges[load]);
    for (size_t i = 0; i < w->gpu_gauges; i++) {
        size_t count = 0;
        for (size_t gpu = 0, at = i; gpu < node->gpus; gpu++, at += w->gpu_gauges)
            if (node->gpu_list[gpu].worked && !isnan(node->gpu_values[at]))
                w->members[count++] = (struct member){&node->gpu_tracks[at], node->gpu_values[at]};
        if (count)
            compare(w, &node->gpu_packs[i], count, &gauges[i], node->job);
    }
}

void stragglers_compare(struct watch *w, struct watched_job *job)
{
    for (size_t i = 0; i < w->gauge_count; i++) {
        struct gauge *gauge = &w->gauges[i];
        size_t count = 0;
        for (size_t n = 0; n < job->count; n++)
            if (!isnan(job->nodes[n]->values[i]))
                w->members[count++] =
                    (struct member){&job->nodes[n]->tracks[i], job->nodes[n]->values[i]};
        const size_t odd = compare(w, &job->packs[i], count, gauge, job);
        gauge->judged += count;
        gauge->odd += odd;
        gauge->odd_jobs += odd > 0;
    }
    for (size_t n = 0; n < job->count; n++)
        compare_gpus(w, job->nodes[n]);
}

/* The open tracks of one node. */
struct evidence {
    const struct track *best;
    const struct gauge *gauge;
    const struct watched_gpu *gpu;
    uint32_t last;
};

/* A GPU's track says more than its node's. */
static void weigh(struct evidence *e, struct track *track, const struct gauge *gauge,
                  const struct watched_gpu *gpu, bool may_open, const struct watch *w)
{
    track->open |= may_open && track_is_ripe(track, w->persistence) && !gauge_is_widespread(gauge);
    track->open &= w->round - track->last <= 3 * w->persistence; /* its metric has gone */
    track->odd = false;
    track->streak = may_open || track->open ? track->streak : 0;
    if (!track->open)
        return;
    e->last = track->last > e->last ? track->last : e->last;
    if (!e->best || (!gpu == !e->gpu ? track->deviations > e->best->deviations : gpu != NULL))
        *e = (struct evidence){track, gauge, gpu, e->last};
}

static void judge_node(struct watch *w, struct watched_node *node, bool may_open)
{
    struct evidence e = {0};
    size_t working_gpus = 0;
    for (size_t i = 0; i < w->gauge_count; i++)
        weigh(&e, &node->tracks[i], &w->gauges[i], NULL, may_open, w);
    for (size_t gpu = 0; gpu < node->gpus; gpu++) {
        working_gpus += node->gpu_list[gpu].worked;
        for (size_t i = 0; i < w->gpu_gauges; i++)
            weigh(&e, &node->gpu_tracks[gpu * w->gpu_gauges + i],
                  &w->gauges[w->gauge_count - w->gpu_gauges + i], &node->gpu_list[gpu], may_open,
                  w);
    }
    if (!e.best) {
        watch_close(w, &node->verdict);
    } else if (node->verdict) {
        node->verdict->end_ms = watch_time(w, e.last + 1);
    } else {
        struct verdict v = {VERDICT_STRAGGLER,
                            node->id,
                            .observed = e.best->value,
                            .expected = e.best->median,
                            .deviations = e.best->deviations,
                            .peers = (e.gpu ? working_gpus : node->job->most) - 1,
                            .start_ms = watch_time(w, e.best->first),
                            .end_ms = watch_time(w, e.last + 1)};
        snprintf(v.node, sizeof v.node, "%s", node->name);
        snprintf(v.job, sizeof v.job, "%s", node->job->id);
        snprintf(v.gpu, sizeof v.gpu, "%s", e.gpu ? e.gpu->name.label : "");
        snprintf(v.address, sizeof v.address, "%s", e.gpu ? e.gpu->name.address : "");
        snprintf(v.metric, sizeof v.metric, e.gpu ? "%s{gpu=\"%s\"}" : "%s%s", e.gauge->name,
                 v.gpu);
        watch_open(w, &node->verdict, &v);
    }
}

void stragglers_judge(struct watch *w, struct watched_job *job)
{
    bool struck = false; /* by a shared service, which hits its nodes unevenly */
    for (size_t i = 0; w->shared && i < w->gauge_count; i++)
        struck |= job->envelopes[i].held;
    for (size_t n = 0; n < job->count; n++)
        judge_node(w, job->nodes[n], !struck);
}
