#include "trainer/peers/compare.h"

#include <math.h>

#include "trainer/util/statistics.h"

#define LEAST_GAP 0.06F    /* nearer than this, a member slows nobody */
#define DEVIATIONS 5.0F    /* that it must be from its peers */
#define SMOOTHING 0.3F     /* the newest round's weight in a drift */
#define LEAST_SPREAD 2e-3F /* so that identical peers give a finite number of deviations */

static float clamp(float x, float bound)
{
    return fmaxf(-bound, fminf(x, bound));
}

/* The MAD as a standard deviation. In a small group it comes out low, by the factors of Croux and
 * Rousseeuw. */
static float robust_deviation(float *values, size_t count)
{
    static const float small[] = {1,      1,    1.196F, 1.495F, 1.363F,
                                  1.206F, 1.2F, 1.14F,  1.129F, 1.107F};
    const float median = quantile(values, count, 0.5);
    for (size_t i = 0; i < count; i++)
        values[i] = fabsf(values[i] - median);
    return 1.4826F * quantile(values, count, 0.5) *
           (count < 10 ? small[count] : (float)count / ((float)count - 0.8F));
}

/* What is new about a difference: its distance from the range that no difference at all, the usual
 * proportion and the usual amount span. */
static float surprise(const struct member_state *t, float difference, float scale, bool or_none)
{
    const float gap = difference / scale, by_amount = t->usual_difference / scale;
    const float low = fminf(fminf(t->usual_gap, by_amount), or_none ? 0 : INFINITY);
    const float high = fmaxf(fmaxf(t->usual_gap, by_amount), or_none ? 0 : -INFINITY);
    return gap > high ? gap - high : gap < low ? gap - low : 0;
}

static void learn(struct member_state *t, float difference, float scale)
{
    t->seen += t->seen < 500;
    const float weight = 1 / (float)t->seen;
    if (t->seen > 1)
        t->wobble +=
            (fabsf(surprise(t, difference, scale, false)) - t->wobble) / (float)(t->seen - 1);
    t->usual_gap += weight * (difference / scale - t->usual_gap);
    t->usual_difference += weight * (difference - t->usual_difference);
}

/* A cumulative sum: a streak gains what a round is beyond the `allowance`, loses what it falls
 * short, and ends at nothing. A spike counts for no more than a round that is well off. */
static bool follow(struct member_state *t, float news, float allowance, uint32_t round)
{
    if (t->streak && (news * t->mean < 0 ? -1.0F : 1.0F) * fabsf(news) < allowance - t->credit) {
        t->streak = 0;
        t->open = false;
    }
    const bool off = fabsf(news) > allowance && (!t->streak || news * t->mean > 0);
    if (!t->streak && !off)
        return false;
    if (!t->streak)
        t->first = round, t->credit = 0, t->rounds = 0, t->mean = news;
    const float counted = clamp(news, 3.5F * allowance);
    t->credit = fminf(t->credit + (t->mean < 0 ? -counted : counted) - allowance,
                      (t->open ? 2.5F : 4) * allowance);
    t->rounds += t->rounds < 60;
    t->mean += (counted - t->mean) / (float)t->rounds;
    t->streak += off && t->streak < UINT16_MAX;
    t->last = off ? round : t->last;
    return off;
}

/* How far a streak's mean may be off by chance. Both it and the usual gap are estimates, and so is
 * the spread of a young or small group. */
static float standard_error(const struct member_state *t, const struct group_state *group,
                            size_t count)
{
    const float of_a_round = fmaxf(group->spread / sqrtf(SMOOTHING / (2 - SMOOTHING)), t->wobble);
    return fmaxf(of_a_round, LEAST_SPREAD) * sqrtf(1 / (float)t->rounds + 0.5F / (float)t->seen) *
           (1 + 1 / sqrtf((float)count * ((float)group->rounds + 1)));
}

/* Taken as if no member had always differed. In a small group, one that has would otherwise let a
 * straggler become the median. */
static float median_of(const struct member *members, size_t count, float floor, float *scratch)
{
    for (size_t i = 0; i < count; i++)
        scratch[i] = members[i].value;
    const float plain = quantile(scratch, count, 0.5), scale = fmaxf(fabsf(plain), floor);
    if (count >= 16)
        return plain;
    for (size_t i = 0; i < count; i++) {
        const float gap = members[i].state->usual_gap;
        scratch[i] = plain > floor && gap > -0.8F ? members[i].value / (1 + gap)
                                                  : members[i].value - gap * scale;
    }
    return quantile(scratch, count, 0.5);
}

/* Of this round alone. */
static float scatter_of(const struct member *members, size_t count, float median, float scale,
                        float *scratch)
{
    for (size_t i = 0; i < count; i++)
        scratch[i] = surprise(members[i].state, members[i].value - median, scale, true);
    return robust_deviation(scratch, count);
}

size_t peers_compare(struct group_state *group, const struct member *members, size_t count,
                     struct judging how, float *scratch)
{
    const float median = median_of(members, count, how.floor, scratch);
    const float scale = fmaxf(fabsf(median), fmaxf(how.floor, 1e-20F));
    const float least = fmaxf(LEAST_GAP, how.floor / 2 / scale);
    /* How the members differed before the work began says nothing of how they differ at it. */
    const bool wakes = scale > 3 * group->peak;
    group->peak = fmaxf(group->peak, scale);

    size_t judged = 0, odd = 0;
    for (const struct member *m = members; m < members + count; m++) {
        struct member_state *t = m->state;
        if (wakes && !t->open)
            *t = (struct member_state){0};
        if (t->seen < how.persistence)
            continue;
        const float bound = 3 * fmaxf(least, DEVIATIONS * group->spread);
        t->drift +=
            SMOOTHING * (clamp(surprise(t, m->value - median, scale, false), bound) - t->drift);
        scratch[judged++] = t->drift;
    }
    judged = how.unusual && group->rounds ? 0 : judged;
    const float spread = judged >= LEAST_PEERS ? robust_deviation(scratch, judged) : group->spread;
    group->rounds += judged >= LEAST_PEERS;
    group->spread += fmaxf(1 / fmaxf((float)group->rounds, 1), 0.05F) * (spread - group->spread);
    const float scatter = how.unusual ? scatter_of(members, count, median, scale, scratch) : 0;

    for (const struct member *m = members; m < members + count; m++) {
        struct member_state *t = m->state;
        const float difference = clamp(m->value - median, 1e6F * scale);
        const float allowance =
            fmaxf(fmaxf(0.6F * least, 2.2F * group->spread), t->open ? 0 : 2.5F * scatter) +
            fabsf(t->usual_gap) / 5;
        t->odd = t->seen >= how.persistence &&
                 follow(t, surprise(t, difference, scale, true), allowance, how.round);
        if (t->odd) {
            const float weight = fmaxf(1 / (float)t->streak, 0.1F);
            t->value += weight * (m->value - t->value);
            t->median += weight * (median - t->median);
            t->deviations =
                fabsf(t->value - t->median) / scale / fmaxf(group->spread, LEAST_SPREAD);
            t->odd = fabsf(t->mean) > fmaxf(least, DEVIATIONS * standard_error(t, group, count));
        }
        odd += t->odd;
        if (t->seen < how.persistence || (t->streak < 3 && !t->odd && !how.unusual))
            learn(t, difference, scale);
    }
    return odd;
}
