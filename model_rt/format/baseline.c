#include "model_rt/format/baseline.h"

#include <string.h>

#include "model_rt/base/maths.h"
#include "model_rt/base/triangle.h"
#include "model_rt/format/part.h"

static void walk(struct mrt_cursor *cursor, struct mrt_baseline *baseline, uint32_t *node_bytes)
{
    mrt_walk_field(cursor, &baseline->model_id, sizeof baseline->model_id);
    mrt_walk_field(cursor, &baseline->metrics, sizeof baseline->metrics);
    mrt_walk_field(cursor, &baseline->channels, sizeof baseline->channels);
    mrt_walk_field(cursor, &baseline->samples, sizeof baseline->samples);
    mrt_walk_field(cursor, baseline->thresholds, sizeof baseline->thresholds);
    mrt_walk_field(cursor, node_bytes, sizeof *node_bytes);
    const size_t n = baseline->channels;
    cursor->bad |= n > MRT_MAX_CHANNELS || baseline->metrics > MRT_MAX_METRICS;
    baseline->node = mrt_walk_bytes(cursor, baseline->node, *node_bytes);
    baseline->center = mrt_walk_floats(cursor, baseline->center, baseline->metrics);
    baseline->scale = mrt_walk_floats(cursor, baseline->scale, baseline->metrics);
    baseline->mean = mrt_walk_floats(cursor, baseline->mean, n);
    baseline->level_cov = mrt_walk_floats(cursor, baseline->level_cov, mrt_triangle(n));
    baseline->residual_cov = mrt_walk_floats(cursor, baseline->residual_cov, mrt_triangle(n));
}

bool mrt_baseline_read(struct mrt_baseline *baseline, const struct mrt_model *model,
                       const void *part, size_t size, struct error *err)
{
    struct mrt_cursor cursor;
    if (!mrt_part_open(part, size, MRT_PART_BASELINE, &cursor, err))
        return false;
    memset(baseline, 0, sizeof *baseline);
    uint32_t node_bytes = 0;
    walk(&cursor, baseline, &node_bytes);
    for (size_t mode = 0; mode < MRT_MODES; mode++)
        cursor.bad |= !mrt_known(baseline->thresholds[mode]) || baseline->thresholds[mode] <= 0;
    if (cursor.bad || cursor.at != size || !node_bytes || baseline->node[node_bytes - 1] != '\0')
        return FAIL(err, MRT_REMEDY_DAMAGED,
                    "the baseline is corrupt: its contents do not fit its header");
    if (baseline->model_id != model->id || baseline->metrics != model->metrics ||
        baseline->channels != model->shape.channels)
        return FAIL(err, MRT_REMEDY_DAMAGED, "the baseline belongs to another model");
    return true;
}

void mrt_baseline_view(struct mrt_baseline *baseline, const void *part, size_t size)
{
    struct mrt_cursor cursor = {
        .in = part, .at = MRT_PART_HEADER_BYTES, .size = size, .trusted = true};
    uint32_t node_bytes = 0;
    memset(baseline, 0, sizeof *baseline);
    walk(&cursor, baseline, &node_bytes);
}

size_t mrt_baseline_write(const struct mrt_baseline *baseline, void *out)
{
    struct mrt_baseline copy = *baseline;
    uint32_t node_bytes = (uint32_t)strlen(baseline->node) + 1;
    struct mrt_cursor cursor = mrt_part_begin(out);
    walk(&cursor, &copy, &node_bytes);
    return mrt_part_seal(&cursor, MRT_PART_BASELINE);
}
