/* The ways to score a case: two plain rules, the four base models and the two ensembles. */
#ifndef TRAINER_FORECAST_METHODS_H
#define TRAINER_FORECAST_METHODS_H

#include "trainer/forecast/cases.h"
#include "trainer/nn/classifier.h"

/* The simpler come first, and win a tie. */
enum method {
    METHOD_FAILED_RECENTLY,
    METHOD_OLDEST_FIRST,
    METHOD_TREES,
    METHOD_MLP,
    METHOD_LSTM,
    METHOD_CNN,
    METHOD_CASCADE,
    METHOD_PARALLEL,
    METHOD_COUNT,
};

extern const char *const method_names[METHOD_COUNT];

/* The parallel ensemble's. */
enum { PARALLEL_MEMBERS = 3 };
extern const enum method parallel_members[PARALLEL_MEMBERS];

struct scores {
    float of[METHOD_COUNT];
};

struct models {
    const struct cases *cases;
    float *centres, *scales; /* of each of a case's values, among those that did not fail */
    void *trees;             /* null if there was nothing to learn from; then nor are there nets */
    struct classifier mlp, lstm, cnn, gate, judge;
    float pass; /* the gate's logit from which the cascade's judge sees a case */
    struct tape tape;
};

/* Learns from the cuts before `end`: with `sliding`, only from the latest. */
void models_fit(struct models *models, const struct cases *cases, size_t end, bool sliding);
void models_free(struct models *models);

/* Higher is riskier. The parallel ensemble's score is the mean of its members'. */
void models_score(struct models *models, const struct forecast_case *cases, size_t count,
                  struct scores *scores);

#endif
