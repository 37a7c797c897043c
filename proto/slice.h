/* A `bytes` field that is neither copied nor allocated. */
#ifndef PROTO_SLICE_H
#define PROTO_SLICE_H

#include <pb.h>

/* After decoding it points into the decoded buffer, at any alignment. */
struct slice {
    const void *bytes;
    size_t size;
};

bool slice_callback(pb_istream_t *in, pb_ostream_t *out, const pb_field_t *field);

#endif
