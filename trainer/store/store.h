/* The trainer's database, DIR/picket.db. Each thread opens its own connection. */
#ifndef TRAINER_STORE_STORE_H
#define TRAINER_STORE_STORE_H

#include "common/files.h"
#include "proto/picket.pb.h"
#include "trainer/util/sql.h"

#define STORE_FILE "picket.db"

/* In SQL, of a row of `nodes`: how long it may go without a report, which is three summaries' time
 * and at least 15 seconds; whether a second agent has spoken under its name within that; and
 * whether it is not silenced at the time ?1. */
#define STORE_PATIENCE_MS "max(180 * interval_ms, 15000)"
#define STORE_HAS_DUPLICATE "coalesce(last_seen_ms - twin_ms <= " STORE_PATIENCE_MS ", 0)"
#define STORE_DUPLICATE_MESSAGE "two agents report under it; give each its own `name`"
#define STORE_NOT_SILENCED                                                                         \
    "coalesce(name, '') NOT IN (SELECT node FROM silences WHERE until_ms > ?1)"

/* Its state. The agent cannot know that it has gone silent, or that it lags its peers. */
#define STORE_STATE                                                                                \
    "CASE WHEN silent THEN 'silent' WHEN state != 'faulty' AND EXISTS (SELECT 1 FROM alerts"       \
    " INDEXED BY open_alerts WHERE node = nodes.id AND end_ms IS NULL AND kind = 'straggler')"     \
    " THEN 'suspect' ELSE state END"

struct store {
    struct sql sql;
    const char *dir;
    struct path path;
    const char *who; /* for the journal; null for this process's user */
};

/* Both keep `dir`. */
bool store_create(struct store *store, const char *dir, struct error *err);
bool store_open(struct store *store, const char *dir, struct error *err);

/* For tests and simulations. It ends with its connection. */
bool store_create_in_memory(struct store *store, struct error *err);

void store_close(struct store *store);

/* Windows are kept in their wire frame, which packs them and has a checksum. The window points into
 * `raw`, which the caller frees, also after a failure. */
bool store_unpack_window(struct slice frame, size_t metrics, picket_Window *window,
                         struct blob *raw, struct error *err);

#endif
