/* Puts one cut's cases in order of risk, and flags the top. */
#ifndef TRAINER_FORECAST_RANKING_H
#define TRAINER_FORECAST_RANKING_H

#include "trainer/forecast/methods.h"

#define TOP_SHARE 0.02

struct standing {
    float place;   /* the share of the cut that is riskier, with half of those that tie */
    float flagged; /* from 0 to 1: cases that tie for the last places share them */
};

/* The top is TOP_SHARE of the cut, and at least one. The parallel ensemble flags what all its
 * members flag, and places a case as the least alarmed of them does. */
void ranking_make(const struct forecast_case *cases, const struct scores *scores, size_t count,
                  enum method method, struct standing *standings);

#endif
