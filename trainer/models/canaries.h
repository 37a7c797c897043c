/* A new model's trial. A few canaries run it, and it goes to the rest only if they alert no more
 * than those do. */
#ifndef TRAINER_MODELS_CANARIES_H
#define TRAINER_MODELS_CANARIES_H

#include "trainer/store/store.h"

/* Takes each trial a step further. `canaries` is as for trial_choose_canaries, and a trial lasts
 * `samples`. Check the `sql` afterwards. */
void canaries_follow(struct sql *sql, int64_t canaries, int64_t samples, int64_t now_ms);

#endif
