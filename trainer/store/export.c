#include "trainer/store/export.h"

#include <stdlib.h>

#include "common/log.h"
#include "proto/window.h"
#include "trainer/store/samples.h"

/* Of the node ?1. */
#define WINDOWS                                                                                    \
    "SELECT schema, frame, start_ms FROM training WHERE node = ?1"                                 \
    " UNION ALL SELECT schema, frame, start_ms FROM alerts WHERE node = ?1 AND frame NOT NULL"
#define MEANS "SELECT schema, mean AS frame, start_ms FROM summaries WHERE node = ?1"

void store_node_samples(struct sql *sql, int64_t node, bool means, struct dataset *table)
{
    sqlite3_stmt *row = SQL_QUERY(
        sql,
        means ? "SELECT names FROM schemas WHERE id IN (SELECT schema FROM (" MEANS "))"
              : "SELECT names FROM schemas WHERE id IN (SELECT schema FROM (" WINDOWS "))",
        SQL_INT(node));
    while (sql_next(sql, row))
        name_set_add_run(&table->metrics, sql_slice(row, 0).bytes, sql_slice(row, 0).size);
    struct series *series = dataset_add_series(table, "");
    row = SQL_QUERY(sql,
                    means ? "SELECT names, metrics, frame, start_ms FROM (" MEANS
                            ") JOIN schemas ON id = schema"
                          : "SELECT names, metrics, frame FROM (" WINDOWS
                            ") JOIN schemas ON id = schema",
                    SQL_INT(node));
    while (sql_next(sql, row)) {
        const size_t metrics = (size_t)sqlite3_column_int64(row, 1);
        const int64_t time_ms = means ? sqlite3_column_int64(row, 3) : 0;
        picket_Window window = {{&time_ms, sizeof time_ms}, sql_slice(row, 2)};
        struct blob raw = {0};
        struct error err;
        if (means ? window_check(&window, metrics, &err)
                  : store_unpack_window(sql_slice(row, 2), metrics, &window, &raw, &err))
            dataset_add_window(table, series, &window, sql_slice(row, 0).bytes, metrics);
        else
            log_warning(&err);
        free(raw.bytes);
    }
    series_sort(table, series); /* a flagged window may overlap a training window */
}
