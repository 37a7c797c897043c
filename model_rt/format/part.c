#include "model_rt/format/part.h"

#include <string.h>

#include "model_rt/base/arena.h"
#include "model_rt/base/maths.h"

struct header {
    char magic[4];
    uint32_t version, size, crc;
};

static const struct {
    char magic[5];
    const char *name;
} kinds[] = {
    [MRT_PART_FILE] = {"PKMF", "model file"},
    [MRT_PART_SHARED] = {"PKMS", "model"},
    [MRT_PART_BASELINE] = {"PKMB", "baseline"},
};

uint32_t mrt_crc32(const void *bytes, size_t size)
{
    uint32_t table[256]; /* on the stack: a microsecond to build, and no bytes in the binary */
    for (uint32_t i = 0; i < 256; i++) {
        uint32_t entry = i;
        for (int bit = 0; bit < 8; bit++)
            entry = (entry >> 1) ^ (entry & 1 ? 0xEDB88320U : 0);
        table[i] = entry;
    }
    const uint8_t *next = bytes;
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < size; i++)
        crc = (crc >> 8) ^ table[(crc ^ next[i]) & 0xFF];
    return ~crc;
}

const void *mrt_walk_bytes(struct mrt_cursor *cursor, const void *data, size_t bytes)
{
    const size_t padded = mrt_round_up(bytes, 4);
    if (cursor->in) {
        if (cursor->bad || padded < bytes || padded > cursor->size - cursor->at) {
            cursor->bad = true;
            return NULL;
        }
        data = cursor->in + cursor->at;
    } else if (cursor->out && bytes) {
        memcpy(cursor->out + cursor->at, data, bytes);
        memset(cursor->out + cursor->at + bytes, 0, padded - bytes);
    }
    cursor->at += padded;
    return data;
}

void mrt_walk_field(struct mrt_cursor *cursor, void *field, size_t bytes)
{
    const void *stored = mrt_walk_bytes(cursor, field, bytes);
    if (cursor->in && stored)
        memcpy(field, stored, bytes);
}

const float *mrt_walk_floats(struct mrt_cursor *cursor, const float *data, size_t count)
{
    data = mrt_walk_bytes(cursor, data, count * sizeof *data);
    for (size_t i = 0; cursor->in && !cursor->trusted && data && i < count; i++)
        cursor->bad |= !mrt_known(data[i]);
    return data;
}

size_t mrt_part_size(const void *part)
{
    struct header header;
    memcpy(&header, part, sizeof header);
    return header.size;
}

bool mrt_part_is_whole(const void *bytes, size_t size, const char *name, struct error *err)
{
    struct header header;
    if (size < sizeof header)
        return FAIL(err, MRT_REMEDY_DAMAGED, "the %s is cut short at %zu bytes", name, size);
    memcpy(&header, bytes, sizeof header);
    if (header.size != size)
        return FAIL(err, MRT_REMEDY_DAMAGED, "the %s is %s: %zu bytes where its header says %u",
                    name, size < header.size ? "cut short" : "corrupt", size, header.size);
    return mrt_crc32((const uint8_t *)bytes + sizeof header, size - sizeof header) == header.crc ||
           FAIL(err, MRT_REMEDY_DAMAGED, "the %s is corrupt: its checksum does not match", name);
}

bool mrt_part_open(const void *bytes, size_t size, enum mrt_part_kind kind,
                   struct mrt_cursor *cursor, struct error *err)
{
    const char *name = kinds[kind].name;
    struct header header = {0};
    if (size >= sizeof header) {
        memcpy(&header, bytes, sizeof header);
        if (memcmp(header.magic, kinds[kind].magic, sizeof header.magic) != 0)
            return FAIL(err, "use a model that `picket train` made", "not a Picket %s", name);
        if (!header.version || header.version > MRT_FORMAT_VERSION)
            return FAIL(err, "upgrade Picket, or train the model again with this version",
                        "the %s has format version %u, and this program reads up to version %d",
                        name, header.version, MRT_FORMAT_VERSION);
    }
    *cursor = (struct mrt_cursor){
        .in = bytes, .at = sizeof header, .size = size, .version = header.version};
    return mrt_part_is_whole(bytes, size, name, err);
}

struct mrt_cursor mrt_part_begin(void *out)
{
    return (struct mrt_cursor){.out = out, .at = sizeof(struct header)};
}

size_t mrt_part_seal(const struct mrt_cursor *cursor, enum mrt_part_kind kind)
{
    if (cursor->out) {
        struct header header = {
            .version = MRT_FORMAT_VERSION,
            .size = (uint32_t)cursor->at,
            .crc = mrt_crc32(cursor->out + sizeof header, cursor->at - sizeof header),
        };
        memcpy(header.magic, kinds[kind].magic, sizeof header.magic);
        memcpy(cursor->out, &header, sizeof header);
    }
    return cursor->at;
}
