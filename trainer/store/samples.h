/* Gathers stored training windows into a dataset. */
#ifndef TRAINER_STORE_SAMPLES_H
#define TRAINER_STORE_SAMPLES_H

#include "trainer/dataset.h"
#include "trainer/store/store.h"

/* Takes the newest windows, up to the dataset's cap, at the interval that most nodes use. If
 * the dataset has its metrics and interval already, those are kept. */
bool stores_to_dataset(struct store *stores, size_t count, struct dataset *dataset,
                       struct fault *why);

#endif
