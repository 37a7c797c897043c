/* Walks forward in time: learns from the past, ranks each cut, and counts what then failed. */
#ifndef TRAINER_FORECAST_BACKTEST_H
#define TRAINER_FORECAST_BACKTEST_H

#include "trainer/forecast/ranking.h"

enum { RISK_BANDS = 5 };

/* With its 95% interval. NaN where there is nothing to divide by. */
struct estimate {
    double value, low, high;
};

struct record {
    struct estimate precision, recall, lift;
    double roc_area, flagged;
};

struct backtest {
    struct record records[METHOD_COUNT]; /* on the later folds */
    enum method chosen;                  /* on the earlier ones; METHOD_COUNT if there were none */
    int64_t from_ms, to_ms;              /* of the later ones, as are these: */
    double rate, incidents;
    double risks[RISK_BANDS]; /* how often the chosen method's cases failed, by their place */
};

/* False if it was stopped. Without `sliding`, the first models serve throughout. */
bool backtest_run(struct backtest *test, const struct cases *cases, bool sliding,
                  bool (*should_stop)(void));

/* Of a case with that place in the chosen method's ranking. */
double backtest_risk(const struct backtest *test, float place);

#endif
