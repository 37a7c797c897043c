#include "trainer/learn/mpi_reading.h"

#include <stdlib.h>
#include <string.h>

#include "common/log.h"
#include "trainer/learn/mpi_broadcast.h"
#include "trainer/learn/ranks.h"
#include "trainer/util/alloc.h"

static bool all_hold(bool mine)
{
    return ranks_agree(mine) && mine;
}

/* Adds every rank's names to `all`. Returns how many they were, with repeats. */
static size_t unite(const struct name_set *own, struct name_set *all)
{
    size_t count = 0;
    for (size_t rank = 0; rank < ranks_count(); rank++) {
        struct name_set theirs = {0};
        share_names(own, &theirs, rank);
        for (size_t i = 0; i < theirs.count; i++)
            name_set_add(all, theirs.names[i]);
        count += theirs.count;
        name_set_free(&theirs);
    }
    return count;
}

/* Gives the dataset its metrics and interval. False if the ranks' parts do not make one history. */
static bool join_stages(const struct stage *stage, struct dataset *dataset,
                        struct history_size *size)
{
    struct name_set metrics = {0}, own_nodes = {0}, nodes = {0};
    history_seen_metrics(stage, &metrics);
    for (size_t i = 0; i < stage->node_count; i++) {
        char *plain = must_exist(strndup(stage->nodes[i].name, strcspn(stage->nodes[i].name, ".")));
        name_set_add(&own_nodes, plain);
        free(plain);
    }
    unite(&metrics, &dataset->metrics);
    name_set_sort(&dataset->metrics);
    const bool apart = unite(&own_nodes, &nodes) == nodes.count;
    for (size_t rank = 0; rank < ranks_count(); rank++) {
        struct history_size theirs = {stage->samples, stage->node_count};
        ranks_share(&theirs, sizeof theirs, rank);
        size->rows += theirs.rows;
        size->nodes += theirs.nodes;
    }
    name_set_free(&metrics);
    name_set_free(&own_nodes);
    name_set_free(&nodes);
    return apart && ranks_agree((uint64_t)stage->interval_ms) &&
           ranks_agree((uint64_t)stage->round_ms);
}

static int by_node(const void *a, const void *b)
{
    return strcmp(((const struct series *)a)->node, ((const struct series *)b)->node);
}

static void gather(struct dataset *dataset)
{
    const size_t own = dataset->count;
    for (size_t rank = 1; rank < ranks_count(); rank++) {
        size_t count = own;
        ranks_share(&count, sizeof count, rank);
        for (size_t i = 0; i < count; i++) {
            if (!ranks_is_mine(rank))
                APPEND(dataset->series, dataset->count) = (struct series){0};
            share_series(&dataset->series[ranks_is_mine(rank) ? i : dataset->count - 1],
                         dataset->metrics.count, rank);
        }
    }
    qsort(dataset->series, dataset->count, sizeof *dataset->series, by_node);
}

bool read_history_together(bool wanted, const struct history_source *source,
                           struct dataset *dataset)
{
    ranks_share(&wanted, sizeof wanted, 0);
    if (!wanted || ranks_count() == 1)
        return false;
    struct history_source part = *source;
    part.part = ranks_own();
    part.parts = ranks_count();
    struct stage stage = {0};
    struct history_size size = {0};
    struct error told_by_the_first_rank, *err = &told_by_the_first_rank;
    log_hold_back();
    const uint64_t files = history_hash_of_parts(&part);
    bool ok = ranks_agree(files) && files && all_hold(history_open(&stage, &part, err)) &&
              join_stages(&stage, dataset, &size) &&
              all_hold(history_collect(&stage, size, dataset, err));
    stage_close(&stage);
    ok = all_hold(!log_let_through()) && ok;
    if (ok) {
        log_line("the ranks have shared the reading");
        history_note_spread(size, dataset);
        gather(dataset);
    }
    if (!ok || ranks_own()) {
        dataset_free(dataset);
        *dataset = (struct dataset){0};
    }
    return ok;
}
