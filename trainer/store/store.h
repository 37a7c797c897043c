/* The trainer's database, DIR/picket.db. Each thread opens its own connection. */
#ifndef TRAINER_STORE_STORE_H
#define TRAINER_STORE_STORE_H

#include "proto/host/files.h"
#include "proto/picket.pb.h"
#include "trainer/sql.h"

#define STORE_FILE "picket.db"

struct store {
    struct sql sql;
    const char *dir;
    struct path path;
};

/* Both keep `dir`, and bring an older database up to date. */
bool store_create(struct store *store, const char *dir, struct fault *why);
bool store_open(struct store *store, const char *dir, struct fault *why);
void store_close(struct store *store);

/* Windows are kept in their wire frame, which packs them and has a checksum. The window points into
 * `raw`, which the caller frees, also after a failure. */
bool store_unpack_window(struct slice frame, size_t metrics, picket_Window *window,
                         struct blob *raw, struct fault *why);

#endif
