/* Keeps track of who runs which job, and of the rounds. */
#include "trainer/peers/analysis.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/clock.h"
#include "trainer/util/alloc.h"

enum { LEAST_PERSISTENCE = 5, USUAL_PERSISTENCE = 6, MOST_PERSISTENCE = 400 };

static size_t add_metrics(struct peer_analysis *w, const struct name_set *metrics, bool of_a_gpu)
{
    const size_t before = w->metric_count;
    for (size_t i = 0; i < metrics->count; i++) {
        const struct meaning meaning = meaning_of(metrics->names[i], of_a_gpu);
        if (meaning.role != ROLE_NONE)
            APPEND(w->metrics, w->metric_count) =
                (struct peer_metric){metrics->names[i], i, meaning};
    }
    return w->metric_count - before;
}

void analysis_start(struct peer_analysis *w, int64_t lasts_ms)
{
    const int64_t rounds = (lasts_ms + w->length_ms - 1) / w->length_ms;
    w->persistence = !lasts_ms    ? w->length_ms < MINUTE_MS ? USUAL_PERSISTENCE : LEAST_PERSISTENCE
                     : rounds < 2 ? 2
                     : rounds > MOST_PERSISTENCE ? MOST_PERSISTENCE
                                                 : (uint32_t)rounds;
    add_metrics(w, &w->columns->node, false);
    w->gpu_metrics = add_metrics(w, &w->columns->gpu, true);
    w->job_places = json_object();
    w->round = 1;
}

void analysis_open(struct peer_analysis *w, struct peer_finding **slot,
                   const struct peer_finding *finding)
{
    *NEW(*slot, 1) = *finding;
    (*slot)->open = true;
    w->tell(w->context, *slot);
}

void analysis_close(struct peer_analysis *w, struct peer_finding **slot)
{
    if (*slot) {
        (*slot)->open = false;
        w->tell(w->context, *slot);
    }
    free(*slot);
    *slot = NULL;
}

static void forget_gpus(struct tracked_node *node)
{
    free(node->gpu_list);
    free(node->gpu_values);
    free(node->gpu_states);
    free(node->gpu_groups);
}

static void forget_node(struct peer_analysis *w, size_t id)
{
    struct tracked_node *node = w->nodes[id];
    if (!node)
        return;
    analysis_close(w, &node->finding);
    forget_gpus(node);
    free(node->name);
    free(node->values);
    free(node->states);
    free(node);
    w->nodes[id] = NULL;
}

static struct tracked_job *find_job(struct peer_analysis *w, const char *id)
{
    const json_t *place = json_object_get(w->job_places, id);
    if (place)
        return w->jobs[json_integer_value(place)];
    struct tracked_job *job = must_alloc(1, sizeof *job);
    job->id = must_copy(id);
    job->first = w->round;
    NEW(job->groups, w->metric_count);
    NEW(job->envelopes, w->metric_count);
    json_object_set_new_nocheck(w->job_places, id, json_integer((json_int_t)w->job_count));
    w->jobs = must_resize(w->jobs, w->job_count + 1, sizeof(void *));
    return w->jobs[w->job_count++] = job;
}

static void forget_job(struct peer_analysis *w, size_t place)
{
    struct tracked_job *job = w->jobs[place];
    analysis_close(w, &job->finding);
    w->compared_jobs += job->most >= LEAST_PEERS;
    if (job->most < LEAST_PEERS && !w->small_jobs++)
        snprintf(w->small_job, sizeof w->small_job, "%s", job->id);
    w->jobs[place] = w->jobs[--w->job_count];
    json_integer_set(json_object_get(w->job_places, w->jobs[place]->id), (json_int_t)place);
    json_object_del(w->job_places, job->id);
    free(job->id);
    free(job->nodes);
    free(job->groups);
    free(job->envelopes);
    free(job);
}

static struct tracked_node *find_node(struct peer_analysis *w, const struct stretch *s,
                                      struct tracked_job *job)
{
    if (s->id >= w->node_room) {
        const size_t room = 2 * s->id + FEED_MAX_GPUS;
        w->nodes = must_resize(w->nodes, room, sizeof(void *));
        memset(w->nodes + w->node_room, 0, (room - w->node_room) * sizeof(void *));
        w->members = must_resize(w->members, room, sizeof *w->members);
        w->scratch = must_resize(w->scratch, room, sizeof *w->scratch);
        w->node_room = room;
    }
    struct tracked_node *node = w->nodes[s->id];
    if (node && (node->job == job || node->round == w->round))
        return node;
    forget_node(w, s->id);
    *NEW(node, 1) = (struct tracked_node){must_copy(s->node), s->id, job};
    NEW(node->values, w->metric_count);
    NEW(node->states, w->metric_count);
    return w->nodes[s->id] = node;
}

static void take_gpus(const struct peer_analysis *w, struct tracked_node *node,
                      const struct stretch *s)
{
    bool same = node->gpus == s->gpus;
    for (size_t gpu = 0; same && gpu < s->gpus; gpu++)
        same = strcmp(node->gpu_list[gpu].name.label, s->gpu_names[gpu].label) == 0;
    if (!same) {
        forget_gpus(node);
        node->gpus = s->gpus;
        NEW(node->gpu_list, s->gpus);
        NEW(node->gpu_values, s->gpus * w->gpu_metrics);
        NEW(node->gpu_states, s->gpus * w->gpu_metrics);
        NEW(node->gpu_groups, w->gpu_metrics);
        for (size_t gpu = 0; gpu < s->gpus; gpu++)
            node->gpu_list[gpu].name = s->gpu_names[gpu];
    }
    for (size_t i = 0, at = w->metric_count - w->gpu_metrics; i < w->gpu_metrics; i++, at++) {
        float total = 0, known = 0;
        for (size_t gpu = 0; gpu < s->gpus; gpu++) {
            const float value = s->gpu_values[gpu * w->columns->gpu.count + w->metrics[at].column];
            node->gpu_values[gpu * w->gpu_metrics + i] = value;
            total += isnan(value) ? 0 : value;
            known += (float)!isnan(value);
        }
        node->values[at] = known > 0 && isfinite(total) ? total / known : NAN;
    }
}

void analysis_add(void *context, const struct stretch *s)
{
    struct peer_analysis *w = context;
    if (!*s->job)
        return;
    struct tracked_job *job = find_job(w, s->job);
    struct tracked_node *node = find_node(w, s, job);
    if (node->round == w->round)
        return;
    node->round = job->round = w->round;
    job->nodes = must_grow(job->nodes, job->count, sizeof(void *));
    job->nodes[job->count++] = node;
    job->most = job->count > job->most ? job->count : job->most;
    for (size_t i = 0; i < w->metric_count - w->gpu_metrics; i++)
        node->values[i] = s->values[w->metrics[i].column];
    take_gpus(w, node, s);
    for (size_t i = 0; i < w->metric_count; i++) {
        struct peer_metric *peer_metric = &w->metrics[i];
        if (!isnan(node->values[i]))
            peer_metric->size +=
                (fabsf(node->values[i]) - peer_metric->size) / fmin(++peer_metric->rounds, 1e6);
    }
}

static void judge_round(struct peer_analysis *w)
{
    for (size_t i = 0; i < w->metric_count; i++)
        w->metrics[i].judged = w->metrics[i].odd = w->metrics[i].odd_jobs = 0;
    for (size_t i = 0; i < w->job_count; i++) {
        job_rules_follow(w, w->jobs[i]);
        stragglers_compare(w, w->jobs[i]);
    }
    shared_judge(w);
    for (size_t i = 0; i < w->job_count; i++) {
        struct tracked_job *job = w->jobs[i];
        job_rules_judge(w, job);
        stragglers_judge(w, job);
        free(job->nodes);
        job->nodes = NULL;
        job->count = 0;
    }
}

/* A job's round is never before its nodes', so they go no later than it does. */
static void forget_before(struct peer_analysis *w, int64_t round)
{
    for (size_t id = 0; id < w->node_room; id++)
        if (w->nodes[id] && w->nodes[id]->round < round)
            forget_node(w, id);
    for (size_t i = w->job_count; i--;)
        if (w->jobs[i]->round < round)
            forget_job(w, i);
    if (!w->job_count)
        analysis_close(w, &w->shared);
}

void analysis_move_to(struct peer_analysis *w, int64_t time_ms)
{
    const uint32_t round = (uint32_t)((time_ms - w->first_ms) / w->length_ms + 1);
    if (round == w->round)
        return;
    judge_round(w);
    w->round = round;
    forget_before(w, (int64_t)round - 3 * (int64_t)w->persistence);
}

/* What has had no evidence of late is left to close. */
static void tell_if_open(struct peer_analysis *w, struct peer_finding **slot)
{
    if (*slot && (*slot)->end_ms >= analysis_time(w, w->round) - 2 * w->length_ms) {
        w->tell(w->context, *slot);
        free(*slot);
        *slot = NULL;
    }
}

void analysis_finish(struct peer_analysis *w)
{
    judge_round(w);
    for (size_t id = 0; id < w->node_room; id++)
        if (w->nodes[id])
            tell_if_open(w, &w->nodes[id]->finding);
    for (size_t i = 0; i < w->job_count; i++)
        tell_if_open(w, &w->jobs[i]->finding);
    tell_if_open(w, &w->shared);
    forget_before(w, INT64_MAX);
    json_decref(w->job_places);
    free(w->metrics);
    free(w->nodes);
    free(w->jobs);
    free(w->members);
    free(w->scratch);
}
