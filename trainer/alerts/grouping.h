/* A storm is many alerts of one kind at once, and makes one alert. Those that it stands for are
 * kept, with it as their `cause`, but notify nobody and drain nothing. */
#ifndef TRAINER_ALERTS_GROUPING_H
#define TRAINER_ALERTS_GROUPING_H

#include "trainer/alerts/batch.h"

/* Groups the alerts that have just opened, where enough of them have. */
void storms_form(const struct alert_batch *batch);

/* Closes the storms that have passed. What is still open of them stands again, as a new change. */
void storms_settle(const struct alert_batch *batch);

#endif
