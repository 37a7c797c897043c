/* What operators see of the store, as arrays of JSON objects. Each returns null on failure. */
#ifndef TRAINER_STORE_VIEWS_H
#define TRAINER_STORE_VIEWS_H

#include "trainer/json.h"
#include "trainer/store/store.h"

typedef json_t *store_view(struct store *store, struct fault *why);

/* Only view_all_alerts has those that a shared cause stands for. */
store_view view_nodes, view_alerts, view_all_alerts, view_models;

/* `rest` is SQL, and follows WHERE. */
json_t *view_alerts_where(struct store *store, const char *rest, const struct sql_value *values,
                          struct fault *why);

/* Prints an alert's flagged window as history. */
bool view_flagged_window(struct store *store, int64_t alert, FILE *to, struct fault *why);

#endif
