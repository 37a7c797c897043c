/* The envelope around each part of a model file, and a cursor that reads or writes what is inside.
 * docs/formats.md has the layout. */
#ifndef MODEL_RT_FORMAT_PART_H
#define MODEL_RT_FORMAT_PART_H

#include <stddef.h>
#include <stdint.h>

#include "common/error.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "model files are read in place");

enum { MRT_FORMAT_VERSION = 2, MRT_PART_HEADER_BYTES = 16 };

enum mrt_part_kind { MRT_PART_FILE, MRT_PART_SHARED, MRT_PART_BASELINE };

#define MRT_REMEDY_DAMAGED "copy the model again, or train a new one"

/* One walk over a structure's fields serves three ends, so they cannot drift apart: it reads if
 * `in` is set, writes if `out` is set, and otherwise measures. */
struct mrt_cursor {
    const uint8_t *in;
    uint8_t *out;
    size_t at, size;
    uint32_t version; /* of the part that is read */
    bool trusted;     /* read before, so the floats need no second look */
    bool bad;         /* a read ran past the end or met a float that is not finite */
};

/* Copies a field from or to the bytes. */
void mrt_walk_field(struct mrt_cursor *cursor, void *field, size_t bytes);

/* An array, padded to four bytes. Reading returns a pointer into the bytes; writing, `data`. */
const void *mrt_walk_bytes(struct mrt_cursor *cursor, const void *data, size_t bytes);
const float *mrt_walk_floats(struct mrt_cursor *cursor, const float *data, size_t count);

/* Checks the header and checksum of the part that fills `bytes`, which are aligned to four. */
bool mrt_part_open(const void *bytes, size_t size, enum mrt_part_kind kind,
                   struct mrt_cursor *cursor, struct error *err);

/* Checks only the size and the checksum, at any alignment. `name` is what to call the part. */
bool mrt_part_is_whole(const void *bytes, size_t size, const char *name, struct error *err);

/* The size that a part's header claims. `part` has at least MRT_PART_HEADER_BYTES. */
size_t mrt_part_size(const void *part);

/* Starts a part in `out`, or only measures one if that is null. Sealing returns its size. */
struct mrt_cursor mrt_part_begin(void *out);
size_t mrt_part_seal(const struct mrt_cursor *cursor, enum mrt_part_kind kind);

/* CRC-32 as zlib computes it. */
uint32_t mrt_crc32(const void *bytes, size_t size);

#endif
