/* One node against the others of its job, and one GPU against the others of its node. */
#include <math.h>
#include <stdio.h>

#include "trainer/peers/analysis.h"

/* If many members of a group differ, the job gives them unlike work, and none is a straggler. */
static size_t compare(struct peer_analysis *analysis, struct group_state *group, size_t count,
                      const struct peer_metric *peer_metric, const struct tracked_job *job)
{
    const struct judging how = {analysis->round, analysis->persistence,
                                peer_metric_floor(peer_metric),
                                job->envelopes[peer_metric - analysis->metrics].side != 0};
    if (count < LEAST_PEERS || peer_metric->meaning.role == ROLE_POWER_LIMIT)
        return 0;
    const size_t odd = peers_compare(group, analysis->members, count, how, analysis->scratch);
    for (size_t i = 0; odd > 2 && odd > count / 4 && i < count; i++)
        analysis->members[i].state->odd = false;
    return odd;
}

static void compare_gpus(struct peer_analysis *analysis, struct tracked_node *node)
{
    const struct peer_metric *metrics =
        analysis->metrics + analysis->metric_count - analysis->gpu_metrics;
    size_t load = 0;
    while (load < analysis->gpu_metrics && metrics[load].meaning.role != ROLE_GPU_LOAD)
        load++;
    for (size_t gpu = 0; gpu < node->gpus; gpu++)
        node->gpu_list[gpu].worked |=
            load == analysis->gpu_metrics || node->gpu_values[gpu * analysis->gpu_metrics + load] >
                                                 2 * peer_metric_floor(&metrics[load]);
    for (size_t i = 0; i < analysis->gpu_metrics; i++) {
        size_t count = 0;
        for (size_t gpu = 0, at = i; gpu < node->gpus; gpu++, at += analysis->gpu_metrics)
            if (node->gpu_list[gpu].worked && !isnan(node->gpu_values[at]))
                analysis->members[count++] =
                    (struct member){&node->gpu_states[at], node->gpu_values[at]};
        if (count)
            compare(analysis, &node->gpu_groups[i], count, &metrics[i], node->job);
    }
}

void stragglers_compare(struct peer_analysis *analysis, struct tracked_job *job)
{
    for (size_t i = 0; i < analysis->metric_count; i++) {
        struct peer_metric *peer_metric = &analysis->metrics[i];
        size_t count = 0;
        for (size_t n = 0; n < job->count; n++)
            if (!isnan(job->nodes[n]->values[i]))
                analysis->members[count++] =
                    (struct member){&job->nodes[n]->states[i], job->nodes[n]->values[i]};
        const size_t odd = compare(analysis, &job->groups[i], count, peer_metric, job);
        peer_metric->judged += count;
        peer_metric->odd += odd;
        peer_metric->odd_jobs += odd > 0;
    }
    for (size_t n = 0; n < job->count; n++)
        compare_gpus(analysis, job->nodes[n]);
}

/* The metrics in which one node has been odd for long enough. */
struct evidence {
    const struct member_state *best;
    const struct peer_metric *peer_metric;
    const struct tracked_gpu *gpu;
    uint32_t last;
};

/* A GPU that is odd among its node's GPUs is better evidence than a node that is odd in its job. */
static void weigh(struct evidence *e, struct member_state *state,
                  const struct peer_metric *peer_metric, const struct tracked_gpu *gpu,
                  bool may_open, const struct peer_analysis *analysis)
{
    state->open |= may_open && member_has_lasted(state, analysis->persistence) &&
                   !peer_metric_is_widespread(peer_metric);
    state->open &=
        analysis->round - state->last <= 3 * analysis->persistence; /* its metric has gone */
    state->odd = false;
    state->streak = may_open || state->open ? state->streak : 0;
    if (!state->open)
        return;
    e->last = state->last > e->last ? state->last : e->last;
    if (!e->best || (!gpu == !e->gpu ? state->deviations > e->best->deviations : gpu != NULL))
        *e = (struct evidence){state, peer_metric, gpu, e->last};
}

static void judge_node(struct peer_analysis *analysis, struct tracked_node *node, bool may_open)
{
    struct evidence e = {0};
    size_t working_gpus = 0;
    for (size_t i = 0; i < analysis->metric_count; i++)
        weigh(&e, &node->states[i], &analysis->metrics[i], NULL, may_open, analysis);
    for (size_t gpu = 0; gpu < node->gpus; gpu++) {
        working_gpus += node->gpu_list[gpu].worked;
        for (size_t i = 0; i < analysis->gpu_metrics; i++)
            weigh(&e, &node->gpu_states[gpu * analysis->gpu_metrics + i],
                  &analysis->metrics[analysis->metric_count - analysis->gpu_metrics + i],
                  &node->gpu_list[gpu], may_open, analysis);
    }
    if (!e.best) {
        analysis_close(analysis, &node->finding);
    } else if (node->finding) {
        node->finding->end_ms = analysis_time(analysis, e.last + 1);
    } else {
        struct peer_finding finding = {KIND_STRAGGLER,
                                       node->id,
                                       .observed = e.best->value,
                                       .expected = e.best->median,
                                       .deviations = e.best->deviations,
                                       .peers = (e.gpu ? working_gpus : node->job->most) - 1,
                                       .start_ms = analysis_time(analysis, e.best->first),
                                       .end_ms = analysis_time(analysis, e.last + 1)};
        snprintf(finding.node, sizeof finding.node, "%s", node->name);
        snprintf(finding.job, sizeof finding.job, "%s", node->job->id);
        snprintf(finding.gpu, sizeof finding.gpu, "%s", e.gpu ? e.gpu->name.label : "");
        snprintf(finding.address, sizeof finding.address, "%s", e.gpu ? e.gpu->name.address : "");
        snprintf(finding.metric, sizeof finding.metric, e.gpu ? "%s{gpu=\"%s\"}" : "%s%s",
                 e.peer_metric->name, finding.gpu);
        analysis_open(analysis, &node->finding, &finding);
    }
}

void stragglers_judge(struct peer_analysis *analysis, struct tracked_job *job)
{
    bool struck = false; /* by a shared service, which hits its nodes unevenly */
    for (size_t i = 0; analysis->shared && i < analysis->metric_count; i++)
        struck |= job->envelopes[i].held;
    for (size_t n = 0; n < job->count; n++)
        judge_node(analysis, job->nodes[n], !struck);
}
