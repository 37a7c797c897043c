#include "trainer/import/csv.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/log.h"
#include "trainer/import/layout.h"
#include "trainer/import/numbers.h"
#include "trainer/util/alloc.h"

#define NOT_A_METRIC UINT32_MAX

struct import {
    struct stage *stage;
    const char *path, *node;
    struct layout layout;
    uint32_t *metrics; /* by column */
    struct reading *readings;
    struct time_reader times;
    char mark;
    bool surveyed;
    char moment[96];
};

static bool is_sample(const struct import *import, const struct row *row)
{
    const struct layout *layout = &import->layout;
    const char *time = row_cell(row, layout->time_column);
    return row->line > layout->header_line && row->cells[0][0] != '#' &&
           strcmp(time, layout->names[layout->time_column]) != 0; /* files joined with cat */
}

/* A date and a time of day in two columns are read as one. */
static const char *time_cell(struct import *import, const struct row *row)
{
    const char *time = row_cell(row, import->layout.time_column);
    if (import->layout.date_column == NO_COLUMN)
        return time;
    snprintf(import->moment, sizeof import->moment, "%s %s",
             row_cell(row, import->layout.date_column), time);
    return import->moment;
}

/* The mark that a cell proves by being a number only with it, or 0. */
static char proven_mark(const char *cell)
{
    double number;
    const bool with_point = number_parse(cell, '.', &number);
    if (with_point == number_parse(cell, ',', &number))
        return '\0';
    return (char)(with_point ? '.' : ',');
}

static enum visit survey_row(void *context, const struct row *row, struct error *err)
{
    (void)err;
    struct import *import = context;
    if (!is_sample(import, row))
        return VISIT_ON;
    int64_t time_ms;
    struct time_reader times = {.order = import->times.order};
    if (!times.order)
        time_parse(&times, time_cell(import, row), &time_ms);
    import->times.order = times.order;
    for (size_t i = 0; !import->mark && i < import->layout.columns; i++)
        if (import->metrics[i] != NOT_A_METRIC)
            import->mark = proven_mark(row_cell(row, i));
    return import->mark && import->times.order ? VISIT_STOP : VISIT_ON;
}

/* A date or number that can be read two ways may be settled by another, further down. */
static void survey(struct import *import)
{
    struct error met_again_later;
    if (!import->surveyed)
        cells_read(import->path, import->layout.delimiter, survey_row, import, &met_again_later);
    import->surveyed = true;
}

static bool read_time(struct import *import, const char *cell, int64_t *time_ms, struct error *err)
{
    if (time_read(&import->times, cell, time_ms, err))
        return true;
    survey(import);
    return time_read(&import->times, cell, time_ms, err);
}

static bool read_number(struct import *import, size_t column, const char *cell, double *number,
                        struct error *err)
{
    const char delimiter = import->layout.delimiter, *name = import->layout.names[column];
    const char *mark = import->mark ? NULL : strpbrk(cell, ".,");
    if (mark && !(import->mark = proven_mark(cell)) && (*mark == ',' || delimiter != ','))
        survey(import);
    if (mark && !import->mark && *mark == ',' && delimiter != ';' &&
        number_parse(cell, ',', number))
        return FAIL(err, "say which with --decimal comma or --decimal point",
                    "the comma in \"%.40s\" may be a decimal mark or group thousands", cell);
    /* With nothing to the contrary, the one mark in 1.234, or in 1,234 among semicolons, is
     * decimal. */
    return number_parse(cell,
                        (char)(import->mark ? import->mark
                               : mark       ? *mark
                                            : '.'),
                        number) ||
           FAIL(err,
                proven_mark(cell) ? "use one decimal mark throughout the file"
                                  : "write a plain number, or leave the cell empty",
                "\"%.40s\" in column %.64s is not a number", cell, name);
}

static enum visit import_row(void *context, const struct row *row, struct error *err)
{
    struct import *import = context;
    const struct layout *layout = &import->layout;
    if (!is_sample(import, row))
        return VISIT_ON;
    int64_t time_ms;
    bool ok = row->count <= layout->columns ||
              FAIL(err, "look for a delimiter inside a value",
                   "the row has %zu cells, and the header %zu", row->count, layout->columns);
    ok = ok && read_time(import, time_cell(import, row), &time_ms, err);
    size_t count = 0;
    for (size_t i = 0; ok && i < row->count; i++) {
        double number = 0;
        if (import->metrics[i] == NOT_A_METRIC || number_is_missing(row->cells[i]))
            continue;
        ok = read_number(import, i, row->cells[i], &number, err);
        import->readings[count++] = (struct reading){import->metrics[i], number};
    }
    const char *node =
        layout->node_column == NO_COLUMN ? import->node : row_cell(row, layout->node_column);
    ok = ok && stage_add(import->stage, node, time_ms, import->readings, count, err);
    return ok ? VISIT_ON : VISIT_FAILED;
}

static bool bind_columns(struct import *import, struct error *err)
{
    const struct layout *layout = &import->layout;
    for (size_t i = 0; i < layout->columns; i++) {
        import->metrics[i] = NOT_A_METRIC;
        if (layout_is_bookkeeping(layout, i))
            continue;
        if (layout->is_text[i]) {
            log_line("warning: %s: column %s holds text, and is left out", import->path,
                     layout->names[i]);
            continue;
        }
        if (!stage_metric(import->stage, layout->names[i], &import->metrics[i], err))
            return FAIL_IN(err, import->path);
        for (size_t earlier = 0; earlier < i; earlier++)
            if (import->metrics[earlier] == import->metrics[i])
                return FAIL(err, "rename or remove one", "%.200s has two columns named %.64s",
                            import->path, layout->names[i]);
    }
    return true;
}

bool csv_import(struct stage *stage, const char *path, const char *node, struct csv_hints hints,
                struct error *err)
{
    struct import import = {stage, path, node, .times.order = hints.date_order,
                            .mark = hints.decimal_mark};
    if (!layout_find(&import.layout, path, err))
        return false;
    NEW(import.metrics, import.layout.columns);
    NEW(import.readings, import.layout.columns);
    const bool ok = bind_columns(&import, err) &&
                    cells_read(path, import.layout.delimiter, import_row, &import, err);
    free(import.metrics);
    free(import.readings);
    layout_free(&import.layout);
    return ok;
}
