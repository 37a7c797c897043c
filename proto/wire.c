#include "proto/wire.h"

#include <lz4.h>
#include <pb_common.h>
#include <pb_decode.h>
#include <pb_encode.h>

#include "model_rt/format/part.h"

#define REMEDY "if this repeats, check that agent and trainer are of the same version"

struct header {
    char magic[3];
    uint8_t version;
    uint32_t raw_size, raw_crc;
};
_Static_assert(sizeof(struct header) == WIRE_HEADER_BYTES, "the header has no padding");

static const char magic[3] = {'P', 'K', 'W'};

size_t wire_encode(const pb_msgdesc_t *type, const void *message, void *raw, size_t room)
{
    pb_ostream_t out = pb_ostream_from_buffer(raw, room);
    return pb_encode(&out, type, message) ? out.bytes_written : 0;
}

size_t wire_pack(const void *raw, size_t size, void *frame, size_t room)
{
    struct header header = {
        .version = WIRE_VERSION, .raw_size = (uint32_t)size, .raw_crc = mrt_crc32(raw, size)};
    if (room < sizeof header)
        return 0;
    memcpy(header.magic, magic, sizeof magic);
    memcpy(frame, &header, sizeof header);
    const int packed = LZ4_compress_default(raw, (char *)frame + sizeof header, (int)size,
                                            (int)(room - sizeof header));
    return packed > 0 ? sizeof header + (size_t)packed : 0;
}

static bool read_header(struct slice frame, size_t limit, struct header *header, struct error *err)
{
    if (frame.size < sizeof *header)
        return FAIL(err, REMEDY, "the message is cut short at %zu bytes", frame.size);
    memcpy(header, frame.bytes, sizeof *header);
    if (memcmp(header->magic, magic, sizeof magic) != 0)
        return FAIL(err, REMEDY, "the message is corrupt, or not Picket's: it lacks the header");
    if (header->version != WIRE_VERSION)
        return FAIL(err, "upgrade the older of agent and trainer",
                    "the message has wire version %u, and this program reads version %d",
                    header->version, WIRE_VERSION);
    if (header->raw_size > limit)
        return FAIL(err, REMEDY, "the message would unpack to %u bytes, over the limit of %zu",
                    header->raw_size, limit);
    return true;
}

bool wire_measure(struct slice frame, size_t limit, size_t *raw_size, struct error *err)
{
    struct header header;
    if (!read_header(frame, limit, &header, err))
        return false;
    *raw_size = header.raw_size;
    return true;
}

bool wire_unpack(struct slice frame, void *raw, size_t room, const pb_msgdesc_t *type,
                 void *message, struct error *err)
{
    struct header header;
    if (!read_header(frame, room, &header, err))
        return false;
    const int size = LZ4_decompress_safe((const char *)frame.bytes + sizeof header, raw,
                                         (int)(frame.size - sizeof header), (int)header.raw_size);
    if (size < 0 || (uint32_t)size != header.raw_size)
        return FAIL(err, REMEDY, "the message is cut short or corrupt: it does not unpack");
    if (mrt_crc32(raw, header.raw_size) != header.raw_crc)
        return FAIL(err, REMEDY, "the message is corrupt: its checksum does not match");
    return wire_decode((struct slice){raw, header.raw_size}, type, message, err);
}

/* Whether every slice in the message lies inside `raw`. The depth is that of picket.proto. */
static bool slices_are_inside(const pb_msgdesc_t *type, void *message, struct slice raw)
{
    pb_field_iter_t field;
    for (bool more = pb_field_iter_begin(&field, type, message); more;
         more = pb_field_iter_next(&field)) {
        if (PB_ATYPE(field.type) == PB_ATYPE_CALLBACK) {
            const struct slice *slice = field.pData;
            if (slice->size && (uintptr_t)slice->bytes - (uintptr_t)raw.bytes >= raw.size)
                return false;
        } else if (PB_LTYPE_IS_SUBMSG(field.type) &&
                   !slices_are_inside(field.submsg_desc, field.pData, raw)) {
            return false;
        }
    }
    return true;
}

bool wire_decode(struct slice raw, const pb_msgdesc_t *type, void *message, struct error *err)
{
    pb_istream_t in = pb_istream_from_buffer(raw.bytes, raw.size);
    if (!pb_decode(&in, type, message))
        return FAIL(err, REMEDY, "the message is corrupt: its protobuf does not decode (%s)",
                    PB_GET_ERROR(&in));
    if (!slices_are_inside(type, message, raw))
        return FAIL(err, REMEDY, "the message is corrupt: a bytes field has another wire type");
    return true;
}
