/* Compares the fleet with itself, a round at a time. docs/fleet-analysis.md has the method. */
#ifndef TRAINER_PEERS_ANALYSIS_H
#define TRAINER_PEERS_ANALYSIS_H

#include "trainer/peers/compare.h"
#include "trainer/peers/envelope.h"
#include "trainer/peers/feed.h"
#include "trainer/peers/finding.h"
#include "trainer/telemetry/roles.h"

/* A node's metric, or the mean of a GPU's over the node. The GPUs' come last. */
struct gauge {
    const char *name;
    size_t column;
    struct meaning meaning;
    double size, rounds;          /* its mean in the fleet, which stands in for an unknown floor */
    size_t judged, odd, odd_jobs; /* in this round */
};

struct watched_node {
    char *name;
    size_t id;
    struct watched_job *job;
    uint32_t round; /* of its newest values */
    float *values;
    struct track *tracks;
    size_t gpus;
    struct watched_gpu {
        struct gpu_name name;
        bool worked; /* in this job; one that never has is nobody's peer */
    } * gpu_list;
    float *gpu_values;
    struct track *gpu_tracks;
    struct pack *gpu_packs;
    struct verdict *verdict;
};

struct watched_job {
    char *id;
    uint32_t first, round;
    struct watched_node **nodes; /* that have values in this round */
    size_t count, most;
    struct pack *packs;
    struct envelope *envelopes;
    uint32_t hung_rounds, hung_first;
    float working_power, working_traffic;
    struct verdict *verdict;
};

struct watch {
    const struct columns *columns;
    int64_t first_ms, length_ms; /* round 1 starts at the first */
    uint32_t round, persistence;
    /* Called as a verdict opens, and as it closes. */
    void (*tell)(void *context, const struct verdict *verdict);
    void *context;
    size_t small_jobs, compared_jobs;
    char small_job[256]; /* one that had too few nodes */

    struct gauge *gauges;
    size_t gauge_count, gpu_gauges;
    struct watched_node **nodes; /* by ID */
    size_t node_room;
    struct watched_job **jobs;
    size_t job_count;
    json_t *job_places;
    struct verdict *shared;
    size_t shared_peak;
    struct member *members;
    float *scratch;
};

/* Fill in the fields up to `context` first, but for the rounds. A verdict opens once its cause has
 * lasted `lasts_ms`; 0 is the default. */
void watch_start(struct watch *watch, int64_t lasts_ms);

/* Judges the round in hand, and begins the one that holds this time. Times must not fall. */
void watch_move_to(struct watch *watch, int64_t time_ms);

stretch_visitor watch_add;

/* Judges the last round, tells of what is still open once more, and frees the rest. */
void watch_finish(struct watch *watch);

/* For the watch's own parts. */
static inline float gauge_floor(const struct gauge *gauge)
{
    return gauge->meaning.floor > 0 ? gauge->meaning.floor : (float)(0.05 * gauge->size);
}

static inline int64_t watch_time(const struct watch *watch, uint32_t round)
{
    return watch->first_ms + ((int64_t)round - 1) * watch->length_ms;
}

void watch_open(struct watch *watch, struct verdict **slot, const struct verdict *verdict);
void watch_close(struct watch *watch, struct verdict **slot);

/* The steps of a round, in this order. */
void wholes_follow(struct watch *watch, struct watched_job *job);
void stragglers_compare(struct watch *watch, struct watched_job *job);
void shared_judge(struct watch *watch);
void wholes_judge(struct watch *watch, struct watched_job *job);
void stragglers_judge(struct watch *watch, struct watched_job *job);

/* Whether so many nodes of so many jobs are odd in it that no one node is to blame. */
bool gauge_is_widespread(const struct gauge *gauge);

#endif
