#include "trainer/forecast/ranking.h"

#include <math.h>
#include <stdlib.h>

#include "trainer/util/alloc.h"

struct entry {
    float score;
    size_t index;
};

static int riskiest_first(const void *a, const void *b)
{
    const float x = ((const struct entry *)a)->score, y = ((const struct entry *)b)->score;
    return (x < y) - (x > y);
}

/* Only ever lowers a standing. */
static void rank_by(const struct forecast_case *cases, const struct scores *scores, size_t count,
                    enum method method, struct standing *standings)
{
    struct entry *entries = must_alloc(count, sizeof *entries);
    double total = 0, ahead = 0;
    for (size_t i = 0; i < count; i++) {
        entries[i] = (struct entry){scores[i].of[method], i};
        total += cases[i].weight;
    }
    qsort(entries, count, sizeof *entries, riskiest_first);
    const double top = fmax(round(TOP_SHARE * total), 1);
    for (size_t first = 0, end = 0; first < count; first = end) {
        double tied = 0;
        do
            tied += cases[entries[end++].index].weight;
        while (end < count && entries[end].score == entries[first].score);
        for (size_t i = first; i < end; i++) {
            struct standing *s = &standings[entries[i].index];
            s->place = fmaxf(s->place, (float)((ahead + tied / 2) / total));
            s->flagged = fminf(s->flagged, (float)fmax((top - ahead) / tied, 0));
        }
        ahead += tied;
    }
    free(entries);
}

void ranking_make(const struct forecast_case *cases, const struct scores *scores, size_t count,
                  enum method method, struct standing *standings)
{
    for (size_t i = 0; i < count; i++)
        standings[i] = (struct standing){0, 1};
    if (method != METHOD_PARALLEL)
        rank_by(cases, scores, count, method, standings);
    for (size_t k = 0; method == METHOD_PARALLEL && k < PARALLEL_MEMBERS; k++)
        rank_by(cases, scores, count, parallel_members[k], standings);
}
