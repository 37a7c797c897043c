/* The one forecast that is kept for the console. After each call, check the `sql`. */
#ifndef TRAINER_STORE_FORECASTS_H
#define TRAINER_STORE_FORECASTS_H

#include "trainer/store/store.h"

/* Whether it is of this horizon, under a quarter of that old, and had enough failures to test on.
 */
bool store_forecast_is_fresh(struct sql *sql, int64_t now_ms, int64_t horizon_ms);

void store_keep_forecast(struct sql *sql, int64_t now_ms, const char *json);

#endif
