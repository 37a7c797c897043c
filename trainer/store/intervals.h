/* The intervals that nodes sample at. Check the `sql` afterwards. */
#ifndef TRAINER_STORE_INTERVALS_H
#define TRAINER_STORE_INTERVALS_H

#include "trainer/store/store.h"

enum { MOST_INTERVALS = 8 };

struct intervals {
    int64_t ms[MOST_INTERVALS]; /* those of the most nodes, in rising order; the rest are 0 */
    size_t count;
    size_t left_out; /* nodes with yet other intervals */
};

struct intervals store_intervals(struct sql *sql);

#endif
