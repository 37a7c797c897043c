#include "agent/sources/overhead/culprit.h"

#include <math.h>

#define MOST_PART 0.5F

/* Memory that still grows outweighs memory that grew a while ago. */
#define GROWTH_WEIGHT 4

/* What is usual is no excess, so what has changed is looked at first. */
enum view { CHANGED, STANDING };

static float weigh(const struct outsider *process, enum resource resource, enum view view)
{
    const float use = process->use[resource], *eras = process->era_memory;
    if (process->under_daemon || isnan(use))
        return 0;
    if (resource != USE_MEMORY)
        return view == STANDING || process->eras < 2 ? use : 0;
    const float grown = use - (eras[0] < eras[1] ? eras[0] : eras[1]);
    if (view == STANDING) /* a slow leak is large and has grown a little; a cache is only large */
        return grown >= MIB ? use : 0;
    return grown > 0 ? grown : 0;
}

static struct suspect find_process(const struct census *census, enum resource resource,
                                   enum view view, float least)
{
    struct suspect best = {0};
    float best_rank = 0;
    EACH_OUTSIDER (process, census) {
        const float weight = weigh(process, resource, view);
        const bool grows = resource == USE_MEMORY && process->growth > 0;
        const float rank = weight + (grows ? GROWTH_WEIGHT * process->growth : 0);
        if (weight >= least && rank > best_rank) {
            best = (struct suspect){process->pid, process->use[resource]};
            best_rank = rank;
        }
    }
    return best;
}

/* A service goes by its oldest process, unless one has most of its weight. */
static struct suspect weigh_service(const struct census *census, const struct outsider *any,
                                    enum resource resource, enum view view, float *weight)
{
    const struct outsider *oldest = any, *heaviest = any;
    float amount = 0;
    *weight = 0;
    EACH_OUTSIDER (member, census) {
        if (member->service != any->service)
            continue;
        const float own = weigh(member, resource, view);
        *weight += own;
        amount += isnan(member->use[resource]) ? 0 : member->use[resource];
        oldest = member->start < oldest->start ? member : oldest;
        heaviest = own > weigh(heaviest, resource, view) ? member : heaviest;
    }
    if (weigh(heaviest, resource, view) > MOST_PART * *weight)
        return (struct suspect){heaviest->pid, heaviest->use[resource]};
    return (struct suspect){oldest->pid, amount};
}

static struct suspect find_service(const struct census *census, enum resource resource,
                                   enum view view, float least)
{
    struct suspect best = {0};
    uint64_t last = UINT64_MAX; /* a service's processes are mostly neighbours */
    EACH_OUTSIDER (process, census) {
        if (process->service == last || weigh(process, resource, view) <= 0)
            continue;
        float weight;
        const struct suspect service = weigh_service(census, process, resource, view, &weight);
        last = process->service;
        if (weight > least) {
            best = service;
            least = weight;
        }
    }
    return best;
}

struct suspect culprit_find(const struct census *census, enum resource resource, float excess)
{
    struct suspect suspect = find_process(census, resource, CHANGED, MOST_PART * excess);
    if (!suspect.pid)
        suspect = find_service(census, resource, CHANGED, MOST_PART * excess);
    if (!suspect.pid)
        suspect = find_process(census, resource, STANDING, MOST_PART * excess);
    return suspect.pid ? suspect : find_service(census, resource, STANDING, FAIR_PART * excess);
}
