/* Which GPUs will fail next, by whichever method did best on the site's own past.
 * docs/fleet-analysis.md has the method and the fields. */
#ifndef TRAINER_FORECAST_FORECAST_H
#define TRAINER_FORECAST_FORECAST_H

#include "trainer/forecast/cases.h"

struct forecast_wish {
    int64_t horizon_ms;
    bool fixed; /* no sliding retraining in the backtest */
    size_t top; /* rows of the ranking */
};

/* An object with `backtest`, `ranking`, `skill` and `note`; null on failure. The origin's fleet
 * gets the nodes of its telemetry added. */
json_t *forecast_make(const struct origin *origin, struct forecast_wish wish, struct error *err);

json_t *forecast_from_store(struct store *store, struct forecast_wish wish,
                            bool (*should_stop)(void), struct error *err);

#endif
