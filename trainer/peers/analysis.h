/* Compares the fleet with itself, a round at a time. docs/fleet-analysis.md has the method. */
#ifndef TRAINER_PEERS_ANALYSIS_H
#define TRAINER_PEERS_ANALYSIS_H

#include "trainer/peers/compare.h"
#include "trainer/peers/envelope.h"
#include "trainer/peers/finding.h"
#include "trainer/telemetry/roles.h"
#include "trainer/telemetry/stretch.h"

/* A node's metric, or the mean of a GPU's over the node. The GPUs' come last. */
struct peer_metric {
    const char *name;
    size_t column;
    struct meaning meaning;
    double size, rounds;          /* its mean in the fleet, which stands in for an unknown floor */
    size_t judged, odd, odd_jobs; /* in this round */
};

struct tracked_node {
    char *name;
    size_t id;
    struct tracked_job *job;
    uint32_t round; /* of its newest values */
    float *values;
    struct member_state *states;
    size_t gpus;
    struct tracked_gpu {
        struct gpu_name name;
        bool worked; /* in this job; one that never has is nobody's peer */
    } * gpu_list;
    float *gpu_values;
    struct member_state *gpu_states;
    struct group_state *gpu_groups;
    struct peer_finding *finding;
};

struct tracked_job {
    char *id;
    uint32_t first, round;
    struct tracked_node **nodes; /* that have values in this round */
    size_t count, most;
    struct group_state *groups;
    struct envelope *envelopes;
    uint32_t hung_rounds, hung_first;
    float working_power, working_traffic;
    struct peer_finding *finding;
};

struct peer_analysis {
    const struct columns *columns;
    int64_t first_ms, length_ms; /* round 1 starts at the first */
    uint32_t round, persistence;
    /* Called as a finding opens, and as it closes. */
    void (*tell)(void *context, const struct peer_finding *finding);
    void *context;
    size_t small_jobs, compared_jobs;
    char small_job[256]; /* one that had too few nodes */

    struct peer_metric *metrics;
    size_t metric_count, gpu_metrics;
    struct tracked_node **nodes; /* by ID */
    size_t node_room;
    struct tracked_job **jobs;
    size_t job_count;
    json_t *job_places;
    struct peer_finding *shared;
    size_t shared_peak;
    struct member *members;
    float *scratch;
};

/* Fill in the fields up to `context` first, but for the rounds. A finding opens once its cause has
 * lasted `lasts_ms`; 0 is the default. */
void analysis_start(struct peer_analysis *analysis, int64_t lasts_ms);

/* Judges the round in hand, and begins the one that holds this time. Times must not fall. */
void analysis_move_to(struct peer_analysis *analysis, int64_t time_ms);

stretch_visitor analysis_add;

/* Judges the last round, tells of what is still open once more, and frees the rest. */
void analysis_finish(struct peer_analysis *analysis);

/* The rest is for the files of this folder. */
static inline float peer_metric_floor(const struct peer_metric *peer_metric)
{
    return peer_metric->meaning.floor > 0 ? peer_metric->meaning.floor
                                          : (float)(0.05 * peer_metric->size);
}

static inline int64_t analysis_time(const struct peer_analysis *analysis, uint32_t round)
{
    return analysis->first_ms + ((int64_t)round - 1) * analysis->length_ms;
}

void analysis_open(struct peer_analysis *analysis, struct peer_finding **slot,
                   const struct peer_finding *finding);
void analysis_close(struct peer_analysis *analysis, struct peer_finding **slot);

/* The steps of a round, in this order. */
void job_rules_follow(struct peer_analysis *analysis, struct tracked_job *job);
void stragglers_compare(struct peer_analysis *analysis, struct tracked_job *job);
void shared_judge(struct peer_analysis *analysis);
void job_rules_judge(struct peer_analysis *analysis, struct tracked_job *job);
void stragglers_judge(struct peer_analysis *analysis, struct tracked_job *job);

/* Whether so many nodes of so many jobs are odd in it that no one node is to blame. */
bool peer_metric_is_widespread(const struct peer_metric *peer_metric);

#endif
