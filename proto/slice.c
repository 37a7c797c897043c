#include "proto/slice.h"

#include <pb_decode.h>
#include <pb_encode.h>

bool slice_callback(pb_istream_t *in, pb_ostream_t *out, const pb_field_t *field)
{
    struct slice *slice = field->pData;
    if (in) {
        /* A buffer stream's state is its next byte. Given the wrong wire type, nanopb passes a
         * copy on its own stack instead; wire_decode refuses such a message. */
        *slice = (struct slice){in->state, in->bytes_left};
        return pb_read(in, NULL, in->bytes_left);
    }
    return !slice->size || (pb_encode_tag_for_field(out, field) &&
                            pb_encode_string(out, slice->bytes, slice->size));
}
