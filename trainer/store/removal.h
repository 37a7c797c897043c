/* Removes what is old, a few rows at a time so that reports go on meanwhile. After each call, check
 * the `sql`. */
#ifndef TRAINER_STORE_REMOVAL_H
#define TRAINER_STORE_REMOVAL_H

#include "trainer/store/store.h"

/* Takes the oldest few that came before that time, and returns how many. */
typedef int64_t remover(struct sql *sql, int64_t before_ms);
remover store_remove_summaries, store_remove_windows, store_remove_runs;

/* Gives up the bytes of all but a group's newest models, and of drafts that a crash left behind.
 * The last of each format stays, for the agents that read no later one. */
void store_empty_old_models(struct sql *sql, int64_t now_ms);

/* A few baselines of those. Returns how many. */
int64_t store_remove_baselines(struct sql *sql);

void store_remove_pins(struct sql *sql, int64_t before_ms);

/* But for each node's newest. */
void store_remove_streams(struct sql *sql, int64_t before_ms);

/* Whether the oldest training window came before the oldest summary. */
bool store_oldest_is_a_window(struct sql *sql);

int64_t store_bytes_used(struct sql *sql);

/* Free pages are used again, so the file only shrinks if it is over this size. */
void store_shrink_to(struct sql *sql, int64_t bytes);

#endif
