/* What each column of a table is, by its name and by the table's first rows. */
#ifndef TRAINER_IMPORT_COLUMNS_H
#define TRAINER_IMPORT_COLUMNS_H

#include "trainer/import/identity.h"
#include "trainer/import/layout.h"

enum column_use {
    COLUMN_NONE,
    COLUMN_METRIC,
    COLUMN_TAG,
    COLUMN_TAG_LIST, /* host=a,cpu=cpu0, as InfluxDB 1 writes its tags */
};

struct table_column {
    enum column_use use;
    struct tag tag;
    char unit[16]; /* from the header's `name [unit]`, which its cells may repeat */
};

struct table {
    const char *path;
    const struct layout *layout;
    struct table_column *columns;
    /* Where rows name their metric, in a long table; else NO_COLUMN. */
    size_t measurement, field, value;
    bool is_influx, is_nvidia_smi;
    bool has_tags;
};

/* `group` is InfluxDB's annotation of that name, or null. Free the table afterwards, also after a
 * failure. */
bool table_open(struct table *table, struct importer *importer, const char *path,
                const struct layout *layout, const struct head *head, const struct row *group,
                struct error *err);
void table_free(struct table *table);

/* Whether its name alone shows that a column holds a time, a host, an ID or labels of faults. */
bool column_is_bookkeeping(const struct layout *layout, size_t column);

/* Copies a cell without its column's unit. */
struct cell_copy table_cell(const struct table *table, const struct row *row, size_t column);

#endif
