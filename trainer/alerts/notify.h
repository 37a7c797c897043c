/* Tells a channel of every alert that opens, gets worse or closes. How far it has been told is in
 * the database, so each change arrives at least once, and in order. Changes that come faster than
 * the channel takes them arrive as one: the alert as it then is. */
#ifndef TRAINER_ALERTS_NOTIFY_H
#define TRAINER_ALERTS_NOTIFY_H

#include "common/clock.h"
#include "trainer/store/views.h"
#include "trainer/util/call_result.h"

/* A way to reach operators. */
struct notifier {
    const char *name; /* its key in the database */
    /* `alerts` is an array, as `picket alerts --json` prints them. */
    enum call_result (*send)(const void *target, json_t *alerts, struct error *err);
    int at_a_time;
    int64_t repeat_ms; /* if not 0, all standing alerts are sent again this often */
};

/* The rest starts zeroed. */
struct channel {
    const struct notifier *notifier;
    const void *target; /* such as its URL */

    unsigned refusals; /* in a row */
    int64_t repeated_ms;
};

/* False if the channel did not take everything. Check the store's `sql` afterwards. */
bool alerts_notify(struct channel *channel, struct store *store, struct instant now,
                   struct error *err);

#endif
