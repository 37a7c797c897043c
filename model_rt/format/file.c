#include "model_rt/format/file.h"

#include <string.h>

#include "model_rt/format/part.h"

/* The part at the start of `rest`. If it claims more than there is, opening it will say so. */
static struct mrt_span first_part(struct mrt_span rest)
{
    if (rest.size >= MRT_PART_HEADER_BYTES && mrt_part_size(rest.bytes) < rest.size)
        rest.size = mrt_part_size(rest.bytes);
    return rest;
}

static struct mrt_span after(struct mrt_span whole, struct mrt_span part)
{
    const size_t used = part.bytes ? (size_t)(part.bytes - whole.bytes) + part.size : 0;
    return (struct mrt_span){whole.bytes + used, whole.size - used};
}

bool mrt_file_read(struct mrt_file *file, const void *bytes, size_t size, struct error *err)
{
    struct mrt_cursor cursor;
    if (!mrt_part_open(bytes, size, MRT_PART_FILE, &cursor, err))
        return false;
    const struct mrt_span parts = {cursor.in + cursor.at, size - cursor.at};
    file->shared = first_part(parts);
    if (!mrt_model_read(&file->model, file->shared.bytes, file->shared.size, err))
        return false;
    file->baselines = after(parts, file->shared);
    for (struct mrt_span rest = file->baselines; rest.size;) {
        const struct mrt_span part = first_part(rest);
        struct mrt_baseline baseline;
        if (!mrt_baseline_read(&baseline, &file->model, part.bytes, part.size, err))
            return false;
        rest = after(rest, part);
    }
    return true;
}

bool mrt_file_next(const struct mrt_file *file, struct mrt_span *part,
                   struct mrt_baseline *baseline)
{
    *part = first_part(after(file->baselines, *part));
    if (!part->size)
        return false;
    mrt_baseline_view(baseline, part->bytes, part->size);
    return true;
}

struct mrt_span mrt_file_find(const struct mrt_file *file, const char *node,
                              struct mrt_baseline *baseline)
{
    for (struct mrt_span part = {0}; mrt_file_next(file, &part, baseline);)
        if (strcmp(baseline->node, node) == 0)
            return part;
    return (struct mrt_span){0};
}

size_t mrt_file_write(const struct mrt_model *model, const struct mrt_baseline *baselines,
                      size_t count, void *out)
{
    struct mrt_cursor cursor = mrt_part_begin(out);
    cursor.at += mrt_model_write(model, out ? cursor.out + cursor.at : NULL);
    for (size_t i = 0; i < count; i++)
        cursor.at += mrt_baseline_write(&baselines[i], out ? cursor.out + cursor.at : NULL);
    return mrt_part_seal(&cursor, MRT_PART_FILE);
}
