/* What the operator has settled about a history. Zero leaves it to the files. */
#ifndef TRAINER_IMPORT_HINTS_H
#define TRAINER_IMPORT_HINTS_H

#include "trainer/import/globs.h"
#include "trainer/import/times.h"

struct history_hints {
    enum date_order date_order;
    char decimal_mark;
    const char *node_column;  /* or label */
    const char *node_in_name; /* a glob around NODE_IN_NAME */
    int64_t interval_ms;      /* of a log without times */
    struct option_list device_columns, exclude;
};

#define NODE_IN_NAME "NODE"

#endif
