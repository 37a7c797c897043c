/* Wire frames in allocated memory, which the caller frees. */
#ifndef TRAINER_UTIL_FRAME_H
#define TRAINER_UTIL_FRAME_H

#include "common/files.h"
#include "proto/wire.h"

struct blob frame_pack(const pb_msgdesc_t *type, const void *message);

/* The zeroed message's slices then point into `raw`, which is set also after a failure. */
bool frame_unpack(struct slice frame, size_t limit, const pb_msgdesc_t *type, void *message,
                  struct blob *raw, struct error *err);

#endif
