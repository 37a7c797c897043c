/* The series of one reply of Prometheus, and what they show when seen together. */
#ifndef TRAINER_IMPORT_SCRAPED_H
#define TRAINER_IMPORT_SCRAPED_H

#include "trainer/import/identity.h"

struct point {
    int64_t time_ms;
    double value;
};

struct scraped {
    const char *name;
    json_t *labels;
    char *node, *devices; /* as struct identity has them */
    const char *workload; /* the name of a label that has one, or null */
    struct point *points; /* at least one */
    size_t count;
    bool left_out, are_rates;
};

/* Fails if a label of unknown meaning comes and goes, as a job's would. Warns of one that only
 * tells nodes apart. */
bool scraped_check_labels(struct importer *importer, const struct scraped *all, size_t count,
                          struct error *err);

/* Leaves out the metrics of which a node has one for each pod or job. Reorders the series. */
void scraped_drop_workloads(struct importer *importer, struct scraped *all, size_t count);

/* A query whose step is shorter than the scrapes' repeats each sample, so a steady counter seems to
 * stand and leap. This turns such counters into their true rates. Reorders the series. */
void scraped_undo_repeats(struct scraped *all, size_t count);

#endif
