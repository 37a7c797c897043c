#include "trainer/peers/standing.h"

#include "trainer/peers/compare.h"

#define RECENT 0.15F /* the newest round's weight */
#define STANDARD_ERRORS 4.0F
#define SPREADS 3.5F /* so that a job which shares out its work unevenly has no laggards */

enum { LEAST_FOR_A_SPREAD = 6, MOST_ROUNDS = 240 };

float least_lag(enum speed speed)
{
    return speed == SPEED_POWER ? 0.115F : 0.1F;
}

bool standing_is_off(const struct standing *s, float side, float least, uint32_t persistence)
{
    if (s->rounds < persistence && s->rounds < MOST_ROUNDS)
        return false;
    const float by_chance = STANDARD_ERRORS * sqrtf(s->variance / (float)(s->rounds - 1));
    return side * s->gap > fmaxf(least, by_chance) && side * s->recent > least / 2;
}

static void add_round(struct standing *s, float value, float median, const struct judging *how,
                      enum speed speed)
{
    s->first = s->rounds ? s->first : how->round;
    s->last = how->round;
    s->rounds += s->rounds < MOST_ROUNDS;
    s->now = fmaxf(-10, fminf((value - median) / standing_scale(median, how->floor, speed), 10));
    const float weight = 1 / (float)s->rounds, surprise = s->now - s->gap;
    s->gap += weight * surprise;
    s->variance += weight * (surprise * (s->now - s->gap) - s->variance);
    const float recent = fmaxf(weight, RECENT);
    s->recent += recent * (s->now - s->recent);
    s->value += recent * (value - s->value);
    s->median += recent * (median - s->median);
    s->in_use = s->median > 2 * how->floor;
}

static void mark_laggards(const struct member *members, size_t count, const struct judging *how,
                          enum speed speed, float spread)
{
    const float least = fmaxf(least_lag(speed), count < LEAST_FOR_A_SPREAD ? 0 : SPREADS * spread);
    size_t laggards = 0;
    for (size_t i = 0; i < count; i++) {
        struct standing *s = &members[i].state->standing;
        s->lags = s->in_use && standing_is_off(s, slow_side(speed), least, how->persistence);
        laggards += s->lags;
    }
    for (size_t i = 0; are_too_many(laggards, count) && i < count; i++)
        members[i].state->standing.lags = false;
}

void standings_follow(const struct member *members, size_t count, const struct judging *how,
                      enum speed speed, float *scratch)
{
    for (size_t i = 0; i < count; i++)
        scratch[i] = members[i].value;
    /* Of four, a slow node and a rank 0 with less work are half, so the faster middle one counts.
     * A clock is judged in one job, where two kinds of node must not pass for that. */
    const bool leans = count == 4 && speed != SPEED_NONE && speed != SPEED_CLOCK;
    const float median = quantile(scratch, count, leans ? 0.5 - slow_side(speed) / 6.0 : 0.5);
    for (size_t i = 0; i < count; i++) {
        add_round(&members[i].state->standing, members[i].value, median, how, speed);
        scratch[i] = members[i].state->standing.recent;
    }
    /* Of three, two slow ones are the median. */
    const double tail = count > LEAST_PEERS ? 0.25 : 0;
    const float low = quantile(scratch, count, tail), high = quantile(scratch, count, 1 - tail);
    for (size_t i = 0; i < count; i++)
        scratch[i] = fabsf(members[i].state->standing.gap);
    const float spread = 1.4826F * quantile(scratch, count, 0.5);
    for (size_t i = 0; i < count; i++) {
        struct standing *s = &members[i].state->standing;
        s->low = low;
        s->high = high;
        s->spread = spread;
    }
    if (speed != SPEED_NONE)
        mark_laggards(members, count, how, speed, spread);
}
