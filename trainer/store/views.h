/* What operators see of the store, as arrays of JSON objects. Each returns null on failure. */
#ifndef TRAINER_STORE_VIEWS_H
#define TRAINER_STORE_VIEWS_H

#include "trainer/store/store.h"
#include "trainer/util/json.h"

/* A column is named for its key, with a suffix for how to write it if that is not plain: :time,
 * :model, :bool or :json. */
json_t *view_query(struct store *store, const char *query, const struct sql_value *values,
                   struct error *err);

/* Some of its rows, and how many there are in all. Check the store's `sql` afterwards. */
json_t *view_page(struct store *store, const char *query, const struct sql_value *values,
                  int64_t offset, int64_t limit, int64_t *total, struct error *err);

typedef json_t *store_view(struct store *store, struct error *err);

/* Only view_all_alerts has those that a shared cause stands for. */
store_view view_nodes, view_alerts, view_all_alerts, view_models;

/* `rest` is SQL, and follows WHERE. */
json_t *view_alerts_where(struct store *store, const char *rest, const struct sql_value *values,
                          struct error *err);

/* Prints an alert's flagged window as history. */
bool view_flagged_window(struct store *store, int64_t alert, FILE *to, struct error *err);

#endif
