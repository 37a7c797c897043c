#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/log.h"
#include "proto/rows.h"
#include "proto/window.h"
#include "trainer/commands/commands.h"
#include "trainer/store/samples.h"
#include "trainer/util/alloc.h"
#include "trainer/util/hostlist.h"

/* Of the node ?1. */
#define WINDOWS                                                                                    \
    "SELECT schema, frame, start_ms FROM training WHERE node = ?1"                                 \
    " UNION ALL SELECT schema, frame, start_ms FROM alerts WHERE node = ?1 AND frame NOT NULL"
#define MEANS "SELECT schema, mean AS frame, start_ms FROM summaries WHERE node = ?1"

static void gather(struct sql *sql, int64_t node, bool means, struct dataset *table)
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

static bool write_table(const struct dataset *table, const char *path, struct error *err)
{
    FILE *file = fopen(path, "we");
    if (!file)
        return FAIL_FILE(err, "write", path);
    size_t bytes;
    char *names = name_set_to_run(&table->metrics, &bytes);
    const size_t room = 2 * bytes + ROWS_NUMBER_CHARS * (table->metrics.count + 1);
    struct text out = text_in(must_alloc(room, 1), room);
    rows_history_header(&out, names, table->metrics.count);
    fputs(out.chars, file);
    const struct series *series = table->series;
    for (size_t i = 0; i < series->count; i++) {
        out.length = 0;
        rows_history(&out, series->times[i], series->values + i * table->metrics.count,
                     table->metrics.count);
        fputs(out.chars, file);
    }
    free(out.chars);
    free(names);
    const bool failed = ferror(file);
    return (fclose(file) == 0 && !failed) || FAIL_FILE(err, "write", path);
}

static void want(void *sql, const char *node)
{
    SQL_RUN(sql, "INSERT OR IGNORE INTO wanted VALUES (?)", SQL_TEXT(node));
}

static bool export(struct sql *sql, const char *dir, const char *nodes, bool means,
                   struct error *err)
{
    size_t files = 0, written = 0;
    sql_script(sql, "CREATE TEMP TABLE wanted (name TEXT PRIMARY KEY); BEGIN");
    bool ok = (!nodes || hostlist_expand(nodes, want, sql, err)) && file_make_dirs(dir, 0777, err);
    sqlite3_stmt *row = SQL_QUERY(
        sql, "SELECT id, name || '.csv' FROM nodes WHERE ? OR name IN wanted", SQL_INT(!nodes));
    while (sql_next(sql, row)) {
        struct dataset table = {0};
        if (ok)
            gather(sql, sqlite3_column_int64(row, 0), means, &table);
        const size_t count = dataset_samples(&table);
        ok = ok && (!count || write_table(&table, path_join(dir, sql_text(row, 1)).text, err));
        files += count > 0;
        written += count;
        dataset_free(&table);
    }
    if (!sql_commit(sql, err) || !ok)
        return false;
    if (files)
        printf("wrote %zu rows of %zu node%s to %s\n", written, files, files == 1 ? "" : "s", dir);
    return files || FAIL(err, "see `picket nodes`, or try the other of samples and --summaries",
                         "there is nothing to export");
}

static int run(struct call *call)
{
    const char *output = NULL, *nodes = NULL;
    bool means = false;
    struct option options[] = {
        {"output", OPTION_TEXT, &output, "HIST", "the folder for NODE.csv", .letter = 'o'},
        {"nodes", OPTION_TEXT, &nodes, "LIST", "only these, such as gpu[01-04]"},
        {"summaries", OPTION_SWITCH, &means, NULL, "the mean of every 60 samples, without gaps"},
        {0},
    };
    cli_parse(call, options, 1, 1);
    if (!output)
        cli_refuse(call, "-o HIST is missing");
    struct store store;
    struct error err;
    const bool ok =
        store_open(&store, call->args[0], &err) && export(&store.sql, output, nodes, means, &err);
    store_close(&store);
    return ok ? EXIT_SUCCESS : log_error(&err);
}

const struct command command_export = {
    "export", "DIR -o HIST [--nodes LIST] [--summaries]", "Write stored telemetry as history",
    "By default, the raw samples of the training windows and flagged windows.", run};
