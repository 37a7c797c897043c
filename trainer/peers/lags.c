/* Whether a node that has lagged all through its job is slow, or was given other work. A low clock
 * under a like load is the node's own. Any other lag must follow the node from job to job. */
#include <math.h>

#include "common/hash.h"
#include "trainer/peers/analysis.h"

#define MORE_WORK 0.25F   /* a gap that shows other work */
#define LIKE_LOAD 0.08F   /* a gap in load that cannot explain a clock */
#define NEAR_LOAD 0.2F    /* and one that may be the slow clock's doing */
#define IDLE_CLOCK 0.6F   /* a gap that a resting processor shows */
#define ALIKE 1.5F        /* the most that a slow node's gaps in two jobs differ by, as a ratio */
#define KEPT_PACE 0.05F   /* a gap that refutes earlier lags */
#define LEAST_CHANCE 0.01 /* of a healthy node's lag in one job, however rare they have been */
#define BY_CHANCE 1.5e-4  /* a run of lags that is less likely than this is the node's */

bool lags_may_lead(const struct peer_analysis *analysis, const struct tracked_node *node)
{
    bool leads = node->is_first;
    for (size_t i = 0; !leads && i < analysis->metric_count; i++) {
        const struct meaning *meaning = &analysis->metrics[i].meaning;
        if (meaning->speed == SPEED_TRAFFIC || meaning->pace == PACE_STORAGE ||
            (meaning->speed == SPEED_LOAD && !meaning->of_a_gpu))
            leads = standing_is_off(&node->states[i].standing, 1, MORE_WORK, analysis->persistence);
    }
    return leads;
}

bool lags_clock_is_slow(const struct peer_analysis *analysis, const struct tracked_node *node,
                        struct place place, bool may_lead)
{
    const struct meaning *meaning = &analysis->metrics[place.metric].meaning;
    const struct standing *clock = standing_at(analysis, node, place);
    if (meaning->speed != SPEED_CLOCK || !clock->lags)
        return false;
    const bool awake = clock->gap > -IDLE_CLOCK;
    for (place.metric = place_first_metric(analysis, place); place.metric < analysis->metric_count;
         place.metric++) {
        const struct meaning *other = &analysis->metrics[place.metric].meaning;
        const struct standing *load = standing_at(analysis, node, place);
        if (other->speed != SPEED_LOAD || other->of_a_gpu != meaning->of_a_gpu || !load->rounds)
            continue;
        return may_lead ? load->gap > -LIKE_LOAD && load->gap < MORE_WORK
                        : load->gap > -(awake ? NEAR_LOAD : LIKE_LOAD);
    }
    return awake || !may_lead;
}

static uint64_t job_hash(const struct tracked_node *node)
{
    return hash_fnv1a(node->job->id, strlen(node->job->id));
}

/* The run with this job's lag added. A job's last node may have been left fewer ranks, and will be
 * again while the members stay the same. */
static struct lag_run extend(const struct peer_analysis *analysis, const struct tracked_node *node,
                             size_t metric, bool may_lead)
{
    const float gap = node->states[metric].standing.gap;
    struct lag_run run = analysis->records[node->id].runs[metric];
    if (run.job == job_hash(node) || (node->is_last && run.members == node->job->members))
        return run;
    const bool alike = fabsf(gap) < ALIKE * fabsf(run.gap) && fabsf(run.gap) < ALIKE * fabsf(gap);
    if (!alike && may_lead && run.jobs)
        return run;
    if (!alike)
        run = (struct lag_run){0};
    run.gap = gap;
    run.job = job_hash(node);
    run.members = node->job->members;
    run.as_leader |= may_lead;
    run.jobs += !may_lead;
    run.as_last += !may_lead && node->is_last;
    run.shares += may_lead ? 0 : 1 / (float)node->job->most;
    return run;
}

/* In steps of 30%, from a gap of a tenth. */
static size_t size_of(float gap)
{
    return (size_t)fminf(logf(fmaxf(10 * fabsf(gap), 1)) / logf(1.3F), LAG_SIZES - 1);
}

/* That leaders often do half the work makes a lag of 15% no more common. */
static struct lag_counts count_alike(const struct lag_tally *tally, float gap)
{
    struct lag_counts sum = {0};
    const size_t size = size_of(gap);
    for (size_t i = size ? size - 1 : 0; i <= size + 1 && i < LAG_SIZES; i++) {
        sum.refuted += tally->by_size[i].refuted;
        sum.of_leaders += tally->by_size[i].of_leaders;
        sum.of_lasts += tally->by_size[i].of_lasts;
    }
    return sum;
}

/* How likely a healthy node is to have such a run, by how often lags have meant nothing in this
 * fleet. The same node may lead every time, so all its lags as a leader count as one. */
static double chance_of(const struct lag_run *run, const struct lag_tally *tally)
{
    const struct lag_counts lags = count_alike(tally, run->gap);
    const double in_a_job = (lags.refuted + 0.5) / (tally->jobs + 1);
    const double each = fmax(fmin(in_a_job * run->shares / run->jobs, 0.5), LEAST_CHANCE);
    const double leading = fmax((lags.of_leaders + 1) / (tally->leaders + 1), LEAST_CHANCE);
    const double ending = fmax(lags.of_lasts / (tally->lasts + 1), each);
    return pow(each, run->jobs - run->as_last) * pow(ending, run->as_last) *
           (run->as_leader ? leading : 1);
}

size_t lags_in_a_row(const struct peer_analysis *analysis, const struct tracked_node *node,
                     size_t metric, bool may_lead)
{
    if (!node->states[metric].standing.lags)
        return 0;
    const struct lag_run run = extend(analysis, node, metric, may_lead);
    return run.jobs && chance_of(&run, &analysis->metrics[metric].tally) < BY_CHANCE
               ? run.jobs + run.as_leader
               : 0;
}

static bool refutes(const struct standing *standing, enum speed speed)
{
    const float bulk = slow_side(speed) < 0 ? standing->high : standing->low;
    return standing->in_use && slow_side(speed) * standing->gap < KEPT_PACE &&
           slow_side(speed) * (standing->recent - bulk) < least_lag(speed);
}

void lags_follow(struct peer_analysis *analysis, const struct tracked_node *node)
{
    struct node_record *record = &analysis->records[node->id];
    for (size_t i = 0; i < analysis->metric_count; i++) {
        struct peer_metric *metric = &analysis->metrics[i];
        const struct standing *s = &node->states[i].standing;
        if (metric->meaning.speed == SPEED_NONE || s->last != analysis->round ||
            s->last - s->first < analysis->persistence || record->runs[i].tallied)
            continue;
        record->runs[i].tallied = true;
        if (!s->in_use)
            continue;
        if (lags_may_lead(analysis, node)) {
            metric->tally.leaders++;
            metric->tally.by_size[size_of(s->gap)].of_leaders += s->lags;
        } else if (node->is_last) {
            metric->tally.lasts++;
            metric->tally.by_size[size_of(s->gap)].of_lasts += s->lags;
        }
        if (!record->has_run || !refutes(s, metric->meaning.speed))
            continue;
        metric->tally.jobs += 1 / (double)node->job->most;
        metric->tally.by_size[size_of(record->runs[i].gap)].refuted +=
            record->finding ? 0 : record->runs[i].jobs;
        record->runs[i] = (struct lag_run){.tallied = true};
    }
}

void lags_end_job(struct peer_analysis *analysis, const struct tracked_node *node)
{
    struct node_record *record = &analysis->records[node->id];
    const bool may_lead = lags_may_lead(analysis, node);
    for (size_t i = 0; i < analysis->metric_count; i++) {
        const struct standing *s = &node->states[i].standing;
        record->has_run |= s->rounds >= analysis->persistence;
        if (s->lags)
            record->runs[i] = extend(analysis, node, i, may_lead);
        else if (s->rounds >= analysis->persistence &&
                 refutes(s, analysis->metrics[i].meaning.speed))
            record->runs[i] = (struct lag_run){0};
        record->runs[i].tallied = false;
    }
}
