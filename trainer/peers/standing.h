/* Where a member has stood in its group since its job began. compare.h finds a member that changes;
 * this shows one that has differed all along. */
#ifndef TRAINER_PEERS_STANDING_H
#define TRAINER_PEERS_STANDING_H

#include "trainer/telemetry/pace.h"
#include "trainer/util/statistics.h"

#include <stdint.h>

/* Starts zeroed. Gaps are shares of the group's median. */
struct standing {
    float gap, variance;  /* over the job */
    float recent, now;    /* the gap of the last few rounds, and of the newest */
    float value, median;  /* recent means */
    float low, high;      /* the recent gaps between which the bulk of the group lies */
    float spread;         /* of the group's gaps */
    uint32_t first, last; /* rounds */
    uint16_t rounds;
    bool in_use; /* the job has enough of this metric for a gap to tell */
    bool lags;   /* it has been on the slow side throughout, and few others have */
};

struct member;
struct judging;

/* Takes a round in which the job worked. `scratch` has room for `count`. */
void standings_follow(const struct member *members, size_t count, const struct judging *how,
                      enum speed speed, float *scratch);

/* What a difference is a share of. Near 0, a small difference must not make a large gap. */
static inline float standing_scale(float median, float floor, enum speed speed)
{
    return fmaxf(fabsf(median), fmaxf((speed == SPEED_NONE ? 5.0F : 2.0F) * floor, 1e-20F));
}

/* 1 if more of it means slower, or else -1. */
static inline float slow_side(enum speed speed)
{
    return speed == SPEED_DURATION ? 1 : -1;
}

/* The least gap that is more than parts differ by as they are made. */
float least_lag(enum speed speed);

/* Whether it has been at least that far to that side, over the job and of late, beyond chance. */
bool standing_is_off(const struct standing *standing, float side, float least,
                     uint32_t persistence);

#endif
