/* Keeps track of who runs which job, and of the rounds. */
#include "trainer/peers/analysis.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/clock.h"
#include "trainer/util/alloc.h"

enum { LEAST_PERSISTENCE = 5, USUAL_PERSISTENCE = 6, MOST_PERSISTENCE = 400 };

static size_t add_gauges(struct watch *w, const struct metrics *metrics, bool of_a_gpu)
{
    const size_t before = w->gauge_count;
    for (size_t i = 0; i < metrics->count; i++) {
        const struct meaning meaning = meaning_of(metrics->names[i], of_a_gpu);
        if (meaning.role != ROLE_NONE)
            APPEND(w->gauges, w->gauge_count) = (struct gauge){metrics->names[i], i, meaning};
    }
    return w->gauge_count - before;
}

void watch_start(struct watch *w, int64_t lasts_ms)
{
    const int64_t rounds = (lasts_ms + w->length_ms - 1) / w->length_ms;
    w->persistence = !lasts_ms    ? w->length_ms < MINUTE_MS ? USUAL_PERSISTENCE : LEAST_PERSISTENCE
                     : rounds < 2 ? 2
                     : rounds > MOST_PERSISTENCE ? MOST_PERSISTENCE
                                                 : (uint32_t)rounds;
    add_gauges(w, &w->columns->node, false);
    w->gpu_gauges = add_gauges(w, &w->columns->gpu, true);
    w->job_places = json_object();
    w->round = 1;
}

void watch_open(struct watch *w, struct verdict **slot, const struct verdict *verdict)
{
    *NEW(*slot, 1) = *verdict;
    (*slot)->open = true;
    w->tell(w->context, *slot);
}

void watch_close(struct watch *w, struct verdict **slot)
{
    if (*slot) {
        (*slot)->open = false;
        w->tell(w->context, *slot);
    }
    free(*slot);
    *slot = NULL;
}

static void forget_gpus(struct watched_node *node)
{
    free(node->gpu_list);
    free(node->gpu_values);
    free(node->gpu_tracks);
    free(node->gpu_packs);
}

static void forget_node(struct watch *w, size_t id)
{
    struct watched_node *node = w->nodes[id];
    if (!node)
        return;
    watch_close(w, &node->verdict);
    forget_gpus(node);
    free(node->name);
    free(node->values);
    free(node->tracks);
    free(node);
    w->nodes[id] = NULL;
}

static struct watched_job *find_job(struct watch *w, const char *id)
{
    const json_t *place = json_object_get(w->job_places, id);
    if (place)
        return w->jobs[json_integer_value(place)];
    struct watched_job *job = must_alloc(1, sizeof *job);
    job->id = must_copy(id);
    job->first = w->round;
    NEW(job->packs, w->gauge_count);
    NEW(job->envelopes, w->gauge_count);
    json_object_set_new_nocheck(w->job_places, id, json_integer((json_int_t)w->job_count));
    w->jobs = must_resize(w->jobs, w->job_count + 1, sizeof(void *));
    return w->jobs[w->job_count++] = job;
}

static void forget_job(struct watch *w, size_t place)
{
    struct watched_job *job = w->jobs[place];
    watch_close(w, &job->verdict);
    w->compared_jobs += job->most >= LEAST_PEERS;
    if (job->most < LEAST_PEERS && !w->small_jobs++)
        snprintf(w->small_job, sizeof w->small_job, "%s", job->id);
    w->jobs[place] = w->jobs[--w->job_count];
    json_integer_set(json_object_get(w->job_places, w->jobs[place]->id), (json_int_t)place);
    json_object_del(w->job_places, job->id);
    free(job->id);
    free(job->nodes);
    free(job->packs);
    free(job->envelopes);
    free(job);
}

static struct watched_node *find_node(struct watch *w, const struct stretch *s,
                                      struct watched_job *job)
{
    if (s->id >= w->node_room) {
        const size_t room = 2 * s->id + FEED_MAX_GPUS;
        w->nodes = must_resize(w->nodes, room, sizeof(void *));
        memset(w->nodes + w->node_room, 0, (room - w->node_room) * sizeof(void *));
        w->members = must_resize(w->members, room, sizeof *w->members);
        w->scratch = must_resize(w->scratch, room, sizeof *w->scratch);
        w->node_room = room;
    }
    struct watched_node *node = w->nodes[s->id];
    if (node && (node->job == job || node->round == w->round))
        return node;
    forget_node(w, s->id);
    *NEW(node, 1) = (struct watched_node){must_copy(s->node), s->id, job};
    NEW(node->values, w->gauge_count);
    NEW(node->tracks, w->gauge_count);
    return w->nodes[s->id] = node;
}

static void take_gpus(const struct watch *w, struct watched_node *node, const struct stretch *s)
{
    bool same = node->gpus == s->gpus;
    for (size_t gpu = 0; same && gpu < s->gpus; gpu++)
        same = strcmp(node->gpu_list[gpu].name.label, s->gpu_names[gpu].label) == 0;
    if (!same) {
        forget_gpus(node);
        node->gpus = s->gpus;
        NEW(node->gpu_list, s->gpus);
        NEW(node->gpu_values, s->gpus * w->gpu_gauges);
        NEW(node->gpu_tracks, s->gpus * w->gpu_gauges);
        NEW(node->gpu_packs, w->gpu_gauges);
        for (size_t gpu = 0; gpu < s->gpus; gpu++)
            node->gpu_list[gpu].name = s->gpu_names[gpu];
    }
    for (size_t i = 0, at = w->gauge_count - w->gpu_gauges; i < w->gpu_gauges; i++, at++) {
        float total = 0, known = 0;
        for (size_t gpu = 0; gpu < s->gpus; gpu++) {
            const float value = s->gpu_values[gpu * w->columns->gpu.count + w->gauges[at].column];
            node->gpu_values[gpu * w->gpu_gauges + i] = value;
            total += isnan(value) ? 0 : value;
            known += (float)!isnan(value);
        }
        node->values[at] = known > 0 && isfinite(total) ? total / known : NAN;
    }
}

void watch_add(void *context, const struct stretch *s)
{
    struct watch *w = context;
    if (!*s->job)
        return;
    struct watched_job *job = find_job(w, s->job);
    struct watched_node *node = find_node(w, s, job);
    if (node->round == w->round)
        return;
    node->round = job->round = w->round;
    job->nodes = must_grow(job->nodes, job->count, sizeof(void *));
    job->nodes[job->count++] = node;
    job->most = job->count > job->most ? job->count : job->most;
    for (size_t i = 0; i < w->gauge_count - w->gpu_gauges; i++)
        node->values[i] = s->values[w->gauges[i].column];
    take_gpus(w, node, s);
    for (size_t i = 0; i < w->gauge_count; i++) {
        struct gauge *gauge = &w->gauges[i];
        if (!isnan(node->values[i]))
            gauge->size += (fabsf(node->values[i]) - gauge->size) / fmin(++gauge->rounds, 1e6);
    }
}

static void judge_round(struct watch *w)
{
    for (size_t i = 0; i < w->gauge_count; i++)
        w->gauges[i].judged = w->gauges[i].odd = w->gauges[i].odd_jobs = 0;
    for (size_t i = 0; i < w->job_count; i++) {
        wholes_follow(w, w->jobs[i]);
        stragglers_compare(w, w->jobs[i]);
    }
    shared_judge(w);
    for (size_t i = 0; i < w->job_count; i++) {
        struct watched_job *job = w->jobs[i];
        wholes_judge(w, job);
        stragglers_judge(w, job);
        free(job->nodes);
        job->nodes = NULL;
        job->count = 0;
    }
}

/* A job's round is never before its nodes', so they go no later than it does. */
static void forget_before(struct watch *w, int64_t round)
{
    for (size_t id = 0; id < w->node_room; id++)
        if (w->nodes[id] && w->nodes[id]->round < round)
            forget_node(w, id);
    for (size_t i = w->job_count; i--;)
        if (w->jobs[i]->round < round)
            forget_job(w, i);
    if (!w->job_count)
        watch_close(w, &w->shared);
}

void watch_move_to(struct watch *w, int64_t time_ms)
{
    const uint32_t round = (uint32_t)((time_ms - w->first_ms) / w->length_ms + 1);
    if (round == w->round)
        return;
    judge_round(w);
    w->round = round;
    forget_before(w, (int64_t)round - 3 * (int64_t)w->persistence);
}

/* What has had no evidence of late is left to close. */
static void tell_if_open(struct watch *w, struct verdict **slot)
{
    if (*slot && (*slot)->end_ms >= watch_time(w, w->round) - 2 * w->length_ms) {
        w->tell(w->context, *slot);
        free(*slot);
        *slot = NULL;
    }
}

void watch_finish(struct watch *w)
{
    judge_round(w);
    for (size_t id = 0; id < w->node_room; id++)
        if (w->nodes[id])
            tell_if_open(w, &w->nodes[id]->verdict);
    for (size_t i = 0; i < w->job_count; i++)
        tell_if_open(w, &w->jobs[i]->verdict);
    tell_if_open(w, &w->shared);
    forget_before(w, INT64_MAX);
    json_decref(w->job_places);
    free(w->gauges);
    free(w->nodes);
    free(w->jobs);
    free(w->members);
    free(w->scratch);
}
