/* Gathers stored training windows into a dataset. */
#ifndef TRAINER_STORE_SAMPLES_H
#define TRAINER_STORE_SAMPLES_H

#include "trainer/store/store.h"
#include "trainer/telemetry/dataset.h"

/* Adds the groups that have sent samples to a set of names. */
void store_list_groups(struct store *store, struct name_set *groups);

/* Appends a window's samples to a series. `names` are the window's `metrics`. */
void dataset_add_window(struct dataset *dataset, struct series *series, const picket_Window *window,
                        const char *names, size_t metrics);

/* Takes the group's windows at the interval that most nodes use, or a spread of them if they are
 * over the dataset's cap. If the dataset has its metrics and interval already, those are kept. */
bool stores_to_dataset(struct store *stores, size_t count, const char *group,
                       struct dataset *dataset, struct error *err);

/* The windows of the group's newest labelled alerts, each as a dataset of one series. `fault` is
 * what the label says. */
void store_visit_labelled_windows(struct store *store, const char *group,
                                  void (*visit)(void *context, const struct dataset *window,
                                                bool fault),
                                  void *context);

#endif
