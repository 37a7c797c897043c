/* Holds imported readings in a temporary database. That sorts and merges rows from any number of
 * files in a fixed amount of memory, however long the history. */
#ifndef TRAINER_IMPORT_STAGE_H
#define TRAINER_IMPORT_STAGE_H

#include <jansson.h>

#include "trainer/import/timeline.h"
#include "trainer/util/name_set.h"
#include "trainer/util/sql.h"

enum { STAGE_MAX_METRICS = 8192, STAGE_MAX_NAME = 127, STAGE_MAX_NODES = 100000 };

/* In a reading's metric: it is a counter's, but its value is the rate already. */
#define READING_IS_RATE (UINT32_C(1) << 31)

struct reading {
    uint32_t metric;
    double value;
} __attribute__((packed));

struct staged_node {
    char *name;
    size_t id;
    int64_t first_ms, last_ms;
    struct job_run *runs;
    size_t run_count;
};

struct stage {
    struct sql sql;
    sqlite3_stmt *insert;
    struct name_set metrics;
    bool seen[STAGE_MAX_METRICS]; /* whether a metric ever had a value */
    struct staged_node *nodes;    /* in order of name */
    size_t node_count;
    char **job_ids; /* that the runs point to */
    size_t job_id_count;
    json_t *streams; /* a number for each set of metrics that rows have come with */

    /* From stage_finish on. */
    int64_t round_ms;    /* the most that a sample's rows lie apart */
    int64_t interval_ms; /* the median step between a node's samples; 0 if no node has two */
    size_t samples;
};

bool stage_open(struct stage *stage, struct error *err);
void stage_close(struct stage *stage);

bool stage_metric(struct stage *stage, const char *name, uint32_t *metric, struct error *err);

/* A missing reading is given too, as NaN, and then removed from `readings`. */
bool stage_add(struct stage *stage, const char *node, int64_t time_ms, struct reading *readings,
               size_t count, struct error *err);

/* After the last row. */
bool stage_finish(struct stage *stage, struct error *err);

bool stage_is_counter(const char *metric);

struct sample {
    int64_t time_ms;
    uint32_t job; /* as mrt_detector_step takes it */
    const float *values;
    const char *only_job; /* as timeline_only_job gives it */
};

/* Returning false ends the scan, with `err` set. */
typedef bool sample_visitor(void *context, const struct sample *sample, struct error *err);

/* Visits one node's samples in time order, with the values of `wanted`. The rows of one
 * round are merged under the time of its first, the later row winning. A counter becomes a rate per
 * second. */
bool stage_scan(struct stage *stage, const struct staged_node *node, const struct name_set *wanted,
                sample_visitor *visit, void *context, struct error *err);

#endif
