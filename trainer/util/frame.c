#include "trainer/util/frame.h"

#include <pb_encode.h>
#include <stdlib.h>

#include "trainer/util/alloc.h"

struct blob frame_pack(const pb_msgdesc_t *type, const void *message)
{
    size_t size = 0;
    pb_get_encoded_size(&size, type, message);
    uint8_t *raw = must_alloc(size, 1);
    struct blob frame = {must_alloc(WIRE_FRAME_BYTES(size), 1), 0};
    frame.size =
        wire_pack(raw, wire_encode(type, message, raw, size), frame.bytes, WIRE_FRAME_BYTES(size));
    free(raw);
    return frame;
}

bool frame_unpack(struct slice frame, size_t limit, const pb_msgdesc_t *type, void *message,
                  struct blob *raw, struct error *err)
{
    *raw = (struct blob){0};
    if (!wire_measure(frame, limit, &raw->size, err))
        return false;
    NEW(raw->bytes, raw->size);
    return wire_unpack(frame, raw->bytes, raw->size, type, message, err);
}
