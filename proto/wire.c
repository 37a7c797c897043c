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

static const char magic[3] = {'P', 'K', 'W'}, magic_of_difference[3] = {'P', 'K', 'D'};

size_t wire_encode(const pb_msgdesc_t *type, const void *message, void *raw, size_t room)
{
    pb_ostream_t out = pb_ostream_from_buffer(raw, room);
    return pb_encode(&out, type, message) ? out.bytes_written : 0;
}

static void put_header(void *frame, const char *its_magic, const void *raw, size_t size)
{
    struct header header = {
        .version = WIRE_VERSION, .raw_size = (uint32_t)size, .raw_crc = mrt_crc32(raw, size)};
    memcpy(header.magic, its_magic, sizeof header.magic);
    memcpy(frame, &header, sizeof header);
}

size_t wire_pack(const void *raw, size_t size, void *frame, size_t room)
{
    if (room < WIRE_HEADER_BYTES)
        return 0;
    put_header(frame, magic, raw, size);
    const int packed = LZ4_compress_default(raw, (char *)frame + WIRE_HEADER_BYTES, (int)size,
                                            (int)(room - WIRE_HEADER_BYTES));
    return packed > 0 ? WIRE_HEADER_BYTES + (size_t)packed : 0;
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

/* A difference lists the bytes that have changed. Each block begins with a map of its groups that
 * have any, and each such group with a map of its bytes. LZ4 would spend more on the short runs
 * between them. */
enum { GROUP_BYTES = 8, BLOCK_BYTES = 8 * GROUP_BYTES, MOST_FOR_A_BLOCK = 1 + 8 + BLOCK_BYTES };

static uint8_t byte_or_zero(struct slice slice, size_t at)
{
    return at < slice.size ? ((const uint8_t *)slice.bytes)[at] : 0;
}

/* Of the block that begins at `first`. Returns the end of what it wrote. */
static uint8_t *put_changes(uint8_t *out, struct slice raw, struct slice before, size_t first)
{
    uint8_t *groups = out++, *bytes = NULL;
    *groups = 0;
    for (size_t i = 0; i < BLOCK_BYTES && first + i < raw.size; i++) {
        if (byte_or_zero(raw, first + i) == byte_or_zero(before, first + i))
            continue;
        if (!bytes || !(*groups >> (i / GROUP_BYTES) & 1)) {
            *groups |= (uint8_t)(1 << (i / GROUP_BYTES));
            bytes = out++;
            *bytes = 0;
        }
        *bytes |= (uint8_t)(1 << (i % GROUP_BYTES));
        *out++ = byte_or_zero(raw, first + i);
    }
    return out;
}

size_t wire_pack_difference(struct slice raw, struct slice before, void *frame, size_t room)
{
    if (room < WIRE_HEADER_BYTES)
        return 0;
    put_header(frame, magic_of_difference, raw.bytes, raw.size);
    size_t size = WIRE_HEADER_BYTES;
    for (size_t first = 0; first < raw.size; first += BLOCK_BYTES) {
        if (size + MOST_FOR_A_BLOCK > room)
            return 0;
        size =
            (size_t)(put_changes((uint8_t *)frame + size, raw, before, first) - (uint8_t *)frame);
    }
    return size;
}

bool wire_is_difference(struct slice frame)
{
    return frame.size >= sizeof(struct header) &&
           memcmp(frame.bytes, magic_of_difference, sizeof magic_of_difference) == 0;
}

bool wire_unpack_difference(struct slice frame, struct slice before, void *raw, size_t *size)
{
    struct header header;
    if (!wire_is_difference(frame))
        return false;
    memcpy(&header, frame.bytes, sizeof header);
    if (header.version != WIRE_VERSION || header.raw_size > WIRE_MAX_DIFFERENCE)
        return false;
    *size = header.raw_size;
    size_t next = sizeof header;
    uint8_t groups = 0, bytes = 0;
    for (size_t at = 0; at < *size; at++) {
        if (at % BLOCK_BYTES == 0)
            groups = byte_or_zero(frame, next++);
        if (at % GROUP_BYTES == 0)
            bytes =
                groups >> (at % BLOCK_BYTES / GROUP_BYTES) & 1 ? byte_or_zero(frame, next++) : 0;
        const bool has_changed = bytes >> (at % GROUP_BYTES) & 1;
        ((uint8_t *)raw)[at] = has_changed ? byte_or_zero(frame, next++) : byte_or_zero(before, at);
    }
    return next == frame.size && mrt_crc32(raw, *size) == header.raw_crc;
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
