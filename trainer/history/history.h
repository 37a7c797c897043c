/* History: a folder of NODE.csv files, or one such file. */
#ifndef TRAINER_HISTORY_HISTORY_H
#define TRAINER_HISTORY_HISTORY_H

#include "trainer/dataset.h"
#include "trainer/history/csv.h"

/* Close the stage afterwards, also after a failure. */
bool history_open(struct stage *stage, const char *path, struct csv_hints hints, struct fault *why);

/* The median step between a node's samples; 0 if no node has two. */
int64_t history_interval(struct stage *stage);

/* Past the dataset's cap, it takes evenly spread stretches of each node. */
bool history_to_dataset(struct stage *stage, struct dataset *dataset, struct fault *why);

#endif
