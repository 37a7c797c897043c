#include "trainer/import/layout.h"

#include <stdlib.h>
#include <string.h>

#include "trainer/import/numbers.h"
#include "trainer/import/times.h"
#include "trainer/util/alloc.h"

enum { HEAD_ROWS = 200 };

static const char *const time_names[] = {"timestamp", "time", "datetime", "date_time",
                                         "_time",     "ts",   "date",     NULL};
static const char *const node_names[] = {"node",     "nodename", "node_name",    "ProducerName",
                                         "hostname", "host",     "component_id", NULL};
static const char *const id_names[] = {"",       "Time_usec", "DT",     "DT_usec", "component_id",
                                       "job_id", "jobid",     "app_id", NULL};

struct head {
    struct row rows[HEAD_ROWS];
    size_t count;
};

static enum visit keep_row(void *context, const struct row *row, struct error *err)
{
    (void)err;
    struct head *head = context;
    struct row *copy = &head->rows[head->count++];
    *copy = (struct row){must_alloc(row->count, sizeof(char *)), row->count, row->line};
    for (size_t i = 0; i < row->count; i++)
        copy->cells[i] = must_copy(row->cells[i]);
    return head->count < HEAD_ROWS ? VISIT_ON : VISIT_STOP;
}

static void free_cells(char **cells, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(cells[i]);
    free(cells);
}

static bool is_time(const char *cell)
{
    int64_t ms;
    return time_parse(&(struct time_reader){0}, cell, &ms) != TIME_INVALID;
}

/* LDMS starts its header with '#'. */
size_t layout_find_column(const struct row *row, const char *const *names)
{
    for (; *names; names++)
        for (size_t i = 0; i < row->count; i++)
            if (strcasecmp(row->cells[i] + strspn(row->cells[i], "# "), *names) == 0)
                return i;
    return NO_COLUMN;
}

/* The header is the widest row before the samples that names a time column, or else the row before
 * the first that starts with a time. What comes before it is a title. */
static const struct row *find_header(const struct head *head, size_t *time_column)
{
    const struct row *header = NULL;
    for (const struct row *row = head->rows; row < head->rows + head->count; row++) {
        const size_t column = layout_find_column(row, time_names);
        if (column != NO_COLUMN && row->count >= 2 && (!header || row->count > header->count)) {
            header = row;
            *time_column = column;
        }
    }
    for (size_t i = 0; !header && i < head->count; i++) {
        if (head->rows[i].count >= 2 && is_time(head->rows[i].cells[0])) {
            *time_column = 0;
            return i && head->rows[i - 1].count >= head->rows[i].count ? &head->rows[i - 1] : NULL;
        }
    }
    return header;
}

static bool holds_words(const struct head *head, const struct row *header, size_t column)
{
    bool words = false;
    for (const struct row *row = header + 1; row < head->rows + head->count; row++) {
        const char *cell = row_cell(row, column);
        double number;
        if (number_parse(cell, '.', &number) || number_parse(cell, ',', &number))
            return false;
        /* "12 ms" is a number that cannot be read, which deserves an error. */
        words |= !number_is_missing(cell) && (!strspn(cell, "0123456789+-.$") || is_time(cell));
    }
    return words;
}

static void consider(struct layout *layout, const struct head *head, char delimiter)
{
    size_t time_column = 0;
    const struct row *header = find_header(head, &time_column);
    if (!header || header->count <= layout->columns)
        return;
    layout_free(layout);
    *layout = (struct layout){delimiter, header->line, .columns = header->count,
                              .time_column = time_column};
    const bool has_rows = header + 1 < head->rows + head->count;
    layout->node_column = layout_find_column(header, node_names);
    layout->date_column = has_rows && !is_time(row_cell(header + 1, time_column))
                              ? layout_find_column(header, (const char *const[]){"date", NULL})
                              : NO_COLUMN;
    layout->names = must_alloc(header->count, sizeof(char *));
    NEW(layout->is_text, header->count);
    for (size_t i = 0; i < header->count; i++) {
        layout->names[i] = must_copy(header->cells[i]);
        layout->is_text[i] = holds_words(head, header, i);
    }
}

bool layout_find(struct layout *layout, const char *path, struct error *err)
{
    *layout = (struct layout){0};
    bool readable = false, empty = true;
    for (const char *delimiter = ",;\t|"; *delimiter; delimiter++) {
        struct head head = {.count = 0};
        readable |= cells_read(path, *delimiter, keep_row, &head, err);
        empty &= !head.count;
        consider(layout, &head, *delimiter);
        for (size_t i = 0; i < head.count; i++)
            free_cells(head.rows[i].cells, head.rows[i].count);
    }
    if (layout->columns || !readable)
        return layout->columns != 0;
    return FAIL(err, "start it with a header such as `timestamp,cpu,memory`", "%.300s %s", path,
                empty ? "is empty" : "has no header that names a time column and a metric");
}

void layout_free(struct layout *layout)
{
    free_cells(layout->names, layout->columns);
    free(layout->is_text);
    *layout = (struct layout){0};
}

bool layout_is_bookkeeping(const struct layout *layout, size_t column)
{
    return column == layout->time_column || column == layout->date_column ||
           column == layout->node_column ||
           layout_find_column(&(struct row){layout->names + column, 1}, id_names) == 0;
}
