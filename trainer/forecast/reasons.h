/* Says why a case is ranked high. */
#ifndef TRAINER_FORECAST_REASONS_H
#define TRAINER_FORECAST_REASONS_H

#include "trainer/forecast/methods.h"

/* Up to three sentences, the weightiest first: the inputs whose usual values would lower the
 * method's score the most. */
json_t *reasons_for(struct models *models, enum method method, const struct forecast_case *c);

#endif
