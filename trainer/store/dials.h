/* For each model, the rate of false alerts that was promised, and the evidence of the real one.
 *
 * Evidence is gathered in rounds. A round is the node-time and the alerts since `since_ms`, all at
 * one scale of the thresholds. Operators see the rate of this round and the one before together.
 * After each call, check the `sql`. */
#ifndef TRAINER_STORE_DIALS_H
#define TRAINER_STORE_DIALS_H

#include "trainer/store/store.h"

/* Of a group's current model. */
struct dial {
    int64_t version;
    double promised; /* a node-day */
    double scale;
    int64_t since_ms;
    double node_days;
    char group[sizeof((picket_Report){0}).group];
};

/* For a model that is about to be released. `promised` is 0 if it is not known. A model that this
 * trainer has trained for the same rate as the current one takes over its scale and its round: it
 * is calibrated in the same way, and a day is too short for a small fleet to gather evidence. */
void dials_add(struct sql *sql, int64_t version, double promised);

/* 0 if there is no such model. */
double dials_scale_of(struct sql *sql, int64_t version);

/* Adds the node-time since the last call. The `setting` becomes the promise of the models in use if
 * it has changed since then, and of those that have none. */
void dials_advance(struct sql *sql, double setting, int64_t now_ms);

/* Returns how many. The caller frees them. */
size_t dials_list(struct sql *sql, struct dial **dials);

/* The round's alerts that may be false. */
struct dial_count {
    int64_t all;
    int64_t capped; /* with at most `most_of_a_node` of each node */
    int64_t nodes;  /* that raised them */
};

struct dial_count dial_count_alerts(struct sql *sql, const struct dial *dial,
                                    int64_t most_of_a_node, int64_t now_ms);

/* Keeps the count of all, for operators. */
void dial_note_alerts(struct sql *sql, const struct dial *dial, int64_t alerts);

void dial_begin_round(struct sql *sql, const struct dial *dial, double scale, int64_t now_ms);

#endif
