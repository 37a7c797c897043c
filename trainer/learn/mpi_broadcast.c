#include "trainer/learn/mpi_broadcast.h"

#include <stdlib.h>
#include <string.h>

#include "model_rt/format/part.h"
#include "trainer/learn/ranks.h"
#include "trainer/util/alloc.h"

#define SHARE(value) ranks_share(&(value), sizeof(value), 0)

static void *share_block(const void *block, size_t size)
{
    void *bytes = ranks_own() ? must_alloc(size + 1, 1) : (void *)block;
    ranks_share(bytes, size, 0);
    return bytes;
}

static void share_series(struct series *series, size_t metrics)
{
    size_t length = ranks_own() ? 0 : strlen(series->node);
    SHARE(length);
    SHARE(series->count);
    series->node = share_block(series->node, length);
    series->times = share_block(series->times, series->count * sizeof *series->times);
    series->jobs = share_block(series->jobs, series->count * sizeof *series->jobs);
    series->values = share_block(series->values, series->count * metrics * sizeof *series->values);
    SHARE(series->annotation_count);
    series->annotations =
        share_block(series->annotations, series->annotation_count * sizeof *series->annotations);
}

bool hand_out(struct dataset *dataset, const struct training *training, struct blob *base)
{
    bool work = dataset != NULL;
    SHARE(work);
    if (!work || !dataset || ranks_count() == 1)
        return work;
    const struct mrt_file *old = training->base;
    base->size = old ? MRT_PART_HEADER_BYTES + old->shared.size + old->baselines.size : 0;
    SHARE(base->size);
    base->bytes = share_block(old ? old->shared.bytes - MRT_PART_HEADER_BYTES : NULL, base->size);

    size_t bytes;
    char *own_names = name_set_to_run(&dataset->metrics, &bytes);
    SHARE(bytes);
    char *names = share_block(own_names, bytes);
    if (names != own_names) {
        name_set_add_run(&dataset->metrics, names, bytes);
        free(names);
    }
    free(own_names);
    SHARE(dataset->interval_ms);
    SHARE(dataset->count);
    if (ranks_own())
        NEW(dataset->series, dataset->count);
    for (size_t i = 0; i < dataset->count; i++)
        share_series(&dataset->series[i], dataset->metrics.count);
    return true;
}
