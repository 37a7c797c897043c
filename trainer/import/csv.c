#include "trainer/import/csv.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/log.h"
#include "common/text.h"
#include "trainer/import/collectl.h"
#include "trainer/import/columns.h"
#include "trainer/import/input.h"
#include "trainer/import/numbers.h"
#include "trainer/util/alloc.h"

struct import {
    struct importer *importer;
    const struct history_file *file;
    struct collectl_preamble collectl;
    struct layout *layout;
    struct time_reader times;
    char mark;
    struct error *err; /* rows are taken late, so their errors do not go through the visitor */
    bool failed, surveyed, error_follows;

    /* Of the table in hand. Its first rows wait until they have shown what the columns are. */
    struct head waiting, group;
    struct table table;
    uint32_t *metrics;                     /* by column */
    char bound_to[6 * STAGE_MAX_NAME + 8]; /* the row's part of those metrics' names */
};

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
    const enum row_kind kind = layout_row_kind(import->layout, row);
    if (kind != ROW_SAMPLE)
        return kind == ROW_HEADER ? VISIT_STOP : VISIT_ON;
    int64_t time_ms;
    struct time_reader times = {.order = import->times.order};
    if (!times.order)
        time_parse(&times, layout_time(import->layout, row, "").text, &time_ms);
    import->times.order = times.order;
    for (size_t i = 0; !import->mark && i < import->layout->columns; i++)
        if (import->table.columns[i].use == COLUMN_METRIC)
            import->mark = proven_mark(table_cell(&import->table, row, i).text);
    return import->mark && import->times.order ? VISIT_STOP : VISIT_ON;
}

/* A date or number that can be read two ways may be settled by another, further down. */
static void survey(struct import *import)
{
    struct error met_again_later;
    if (!import->surveyed)
        input_rows(import->file->path, import->layout->delimiter, survey_row, import,
                   &met_again_later);
    import->surveyed = true;
}

static bool read_time(struct import *import, const struct row *row, int64_t *time_ms,
                      struct error *err)
{
    const struct cell_copy moment = layout_time(import->layout, row, import->collectl.zone);
    if (time_read(&import->times, moment.text, time_ms, err))
        return true;
    survey(import);
    return time_read(&import->times, moment.text, time_ms, err);
}

static bool read_number(struct import *import, size_t column, const char *cell, double *number,
                        struct error *err)
{
    const char delimiter = import->layout->delimiter, *name = import->layout->names[column];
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
                                  : "write a plain number, leave the cell empty, or --exclude it",
                "\"%.40s\" in column %.64s is not a number", cell, name);
}

/* In a long table, one column has the values of all metrics, and some of those are words. */
static bool is_word_among_values(struct import *import, const struct row *row, size_t column)
{
    const struct table *table = &import->table;
    const char *cell = row_cell(row, column), *field = row_cell(row, table->field);
    double number;
    if (column != table->value || table->field == NO_COLUMN || number_parse(cell, '.', &number) ||
        number_parse(cell, ',', &number))
        return false;
    if (importer_is_news(import->importer, field))
        log_line("warning: %s: %s holds text, which is left out", table->path, field);
    return true;
}

static size_t split_tag_list(struct importer *importer, char *list, struct tag *tags, size_t room)
{
    size_t count = 0;
    for (char *value; count < room && (value = strsep(&list, ","));) {
        const char *name = strsep(&value, "=");
        if (value)
            tags[count++] = identity_tag(importer, name, value);
    }
    return count;
}

static struct identity identify(struct import *import, const struct row *row)
{
    const struct table *table = &import->table;
    struct tag tags[2 * MAX_TAGS];
    struct endpoint endpoint;
    size_t count = 0;
    char *list = NULL;
    for (size_t i = 0; table->has_tags && i < import->layout->columns; i++) {
        if (table->columns[i].use == COLUMN_TAG_LIST && !list) {
            list = must_copy(row_cell(row, i));
            count += split_tag_list(import->importer, list, tags + count, MAX_TAGS);
        } else if (table->columns[i].use == COLUMN_TAG) {
            struct tag *tag = &tags[count++];
            *tag = table->columns[i].tag;
            tag->value = row_cell(row, i);
            if (strcasecmp(tag->name, "instance") == 0 && tag->kind == TAG_HOST &&
                text_to_endpoint(tag->value, &endpoint))
                tag->value = endpoint.host;
        }
    }
    const struct identity identity = identity_of(
        import->importer, tags, count,
        *import->collectl.host ? import->collectl.host : import->file->node, table->is_nvidia_smi);
    free(list);
    return identity;
}

/* measurement_field, as far as the row has them, and otherwise the column's name. */
static void name_metric(const struct import *import, const struct row *row, size_t column,
                        struct text *out)
{
    const struct table *table = &import->table;
    const char *measurement = row_cell(row, table->measurement);
    const char *name = import->layout->names[column];
    if (column == table->value && table->field != NO_COLUMN)
        name = row_cell(row, table->field);
    else if (column == table->value && (*measurement || import->file->source))
        name = *measurement ? "" : import->file->source;
    text_add(out, "%s%s%s", measurement, *measurement && *name ? "_" : "", name);
}

/* Finds the row's metrics, unless they are those of the row before. */
static bool bind_row(struct import *import, const struct row *row, const char *labels,
                     struct error *err)
{
    const struct table *table = &import->table;
    char key[sizeof import->bound_to];
    snprintf(key, sizeof key, "%.200s\n%.200s\n%s", row_cell(row, table->measurement),
             row_cell(row, table->field), labels);
    if (strcmp(key, import->bound_to) == 0)
        return true;
    memcpy(import->bound_to, key, sizeof key);
    for (size_t i = 0; i < import->layout->columns; i++) {
        char name[2 * STAGE_MAX_NAME];
        struct text out = TEXT_IN(name);
        import->metrics[i] = NOT_A_METRIC;
        if (table->columns[i].use != COLUMN_METRIC ||
            (i == table->value && table->field != NO_COLUMN &&
             globs_match(&import->importer->exclude, row_cell(row, table->field))))
            continue;
        name_metric(import, row, i, &out);
        if (!importer_metric(import->importer, name, labels, &import->metrics[i], err))
            return false;
    }
    return true;
}

static bool import_row(struct import *import, const struct row *row, struct error *err)
{
    const struct table *table = &import->table;
    if (table->is_nvidia_smi && row->count <= 2 && !strspn(row->cells[0], "0123456789") &&
        row->count < import->layout->columns) { /* its complaint about a GPU that is gone */
        if (importer_is_news(import->importer, table->path))
            log_line("warning: %s, line %zu: passed over \"%.100s\", and any like it", table->path,
                     row->line, row->cells[0]);
        return true;
    }
    if (row->count > import->layout->columns)
        return FAIL(err, "look for a delimiter inside a value",
                    "the row has %zu cells, and the header %zu", row->count,
                    import->layout->columns);
    int64_t time_ms;
    const struct identity identity = identify(import, row);
    if (identity.passing)
        return true;
    if (!read_time(import, row, &time_ms, err) || !bind_row(import, row, identity.labels, err))
        return false;
    for (size_t i = 0; i < import->layout->columns; i++) {
        if (import->metrics[i] == NOT_A_METRIC)
            continue;
        struct cell_copy without_unit;
        const char *cell = row_cell(row, i);
        if (*table->columns[i].unit) {
            without_unit = table_cell(table, row, i);
            cell = without_unit.text;
        }
        double number = NAN;
        if (!number_is_missing(cell) && !is_word_among_values(import, row, i) &&
            !read_number(import, i, cell, &number, err))
            return false;
        importer_put(import->importer, import->metrics[i], number);
    }
    return importer_end_row(import->importer, identity.node, time_ms, err);
}

static bool take_sample(struct import *import, const struct row *row)
{
    if (import_row(import, row, import->err))
        return true;
    error_at_line(import->err, import->file->path, row->line);
    return false;
}

static bool check_names(struct import *import)
{
    const struct layout *layout = import->layout;
    struct table_column *columns = import->table.columns;
    for (size_t i = 0; i < layout->columns; i++) {
        if (columns[i].use == COLUMN_METRIC && i != import->table.value &&
            importer_excludes(import->importer, layout->names[i]))
            columns[i].use = COLUMN_NONE;
        for (size_t earlier = 0; columns[i].use == COLUMN_METRIC && earlier < i; earlier++)
            if (columns[earlier].use == COLUMN_METRIC &&
                strcasecmp(layout->names[earlier], layout->names[i]) == 0)
                return FAIL(import->err, "rename one, or --exclude them",
                            "%.200s has two columns named %.64s", import->file->path,
                            layout->names[i]);
    }
    return true;
}

static bool take_waiting(struct import *import)
{
    if (!import->waiting.count)
        return true;
    NEW(import->metrics, import->layout->columns);
    import->bound_to[0] = '\0';
    bool ok = table_open(&import->table, import->importer, import->file->path, import->layout,
                         &import->waiting, import->group.count ? import->group.rows : NULL,
                         import->err) &&
              check_names(import);
    for (size_t i = 0; ok && i < import->waiting.count; i++)
        ok = take_sample(import, &import->waiting.rows[i]);
    head_clear(&import->waiting);
    return ok;
}

static bool end_table(struct import *import)
{
    const bool ok = take_waiting(import);
    table_free(&import->table);
    free(import->metrics);
    import->metrics = NULL;
    return ok;
}

/* InfluxDB marks a table's tags in a row above its header. A query that fails midway ends with a
 * table of the error. */
static bool follow_influx(struct import *import, const struct row *row, bool *taken)
{
    *taken = true;
    if (strcmp(row->cells[0], "#group") == 0) {
        const bool ok = end_table(import);
        head_clear(&import->group);
        head_add(&import->group, row);
        return ok;
    }
    if (import->error_follows)
        return FAIL(import->err, "run the query again",
                    "%.200s: InfluxDB broke off with an error: %.150s", import->file->path,
                    row_cell(row, row->cells[0][0] ? 0 : 1));
    *taken = import->error_follows = row->count >= 2 && row->count <= 3 &&
                                     strcmp(row->cells[row->count - 2], "error") == 0 &&
                                     strcmp(row->cells[row->count - 1], "reference") == 0;
    return true;
}

static bool follow(struct import *import, const struct row *row)
{
    bool taken;
    if (!follow_influx(import, row, &taken))
        return false;
    const enum row_kind kind = taken ? ROW_ASIDE : layout_row_kind(import->layout, row);
    if (kind == ROW_HEADER) {
        if (!end_table(import))
            return false;
        layout_take_header(import->layout, row);
    } else if (kind == ROW_SAMPLE) {
        return import->metrics ? take_sample(import, row)
                               : head_add(&import->waiting, row) || take_waiting(import);
    }
    return true;
}

static enum visit take_row(void *context, const struct row *row, struct error *err)
{
    (void)err;
    struct import *import = context;
    import->failed = !follow(import, row);
    return import->failed ? VISIT_STOP : VISIT_ON;
}

bool csv_import(struct importer *importer, const struct history_file *file, struct layout *layout,
                struct error *err)
{
    struct import import = {importer,
                            file,
                            collectl_preamble(file->path),
                            layout,
                            {importer->hints->date_order},
                            importer->hints->decimal_mark,
                            err};
    const bool ok = input_samples(file->path, layout->delimiter, take_row, &import, err) &&
                    !import.failed && take_waiting(&import);
    head_clear(&import.waiting);
    head_clear(&import.group);
    end_table(&import);
    return ok;
}
