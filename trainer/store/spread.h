/* Chooses the windows that a training takes. If all do not fit, it takes long runs of some nodes,
 * since a sliver of each would give none a baseline and leave nothing to check the model on. */
#ifndef TRAINER_STORE_SPREAD_H
#define TRAINER_STORE_SPREAD_H

#include "trainer/store/store.h"

/* Pieces of SQL: an operator has called the alert `a` false, or no part of that time of `node` a
 * fault. */
#define CALLED_FALSE                                                                               \
    "EXISTS (SELECT 1 FROM labelled l WHERE l.node = a.node AND l.label = 'false'"                 \
    " AND l.start_ms <= coalesce(a.end_ms, l.end_ms) AND l.end_ms >= a.start_ms"                   \
    " AND (l.alert IS NULL OR l.alert = a.id)) AND a.label IS NOT 'fault' AND NOT a.drill"
#define NOT_CALLED_A_FAULT(node, from, to)                                                         \
    "NOT EXISTS (SELECT 1 FROM labels l WHERE l.node = " node " AND l.label = 'fault'"             \
    " AND l.start_ms < " to " AND l.end_ms > " from ")"

/* Gives the IDs of windows with up to `capacity` samples in all, by their nodes' names and then by
 * time, and returns how many. The same store gives the same. The caller frees them, and checks the
 * `sql`. */
size_t spread_choose(struct sql *sql, const char *group, int64_t interval_ms, size_t capacity,
                     int64_t **windows);

#endif
