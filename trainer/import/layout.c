#include "trainer/import/layout.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "trainer/import/input.h"
#include "trainer/import/numbers.h"
#include "trainer/import/times.h"
#include "trainer/util/alloc.h"

static const char time_names[] = "timestamp time datetime date_time _time ts date utc";

static char **copy_cells(const struct row *row)
{
    char **cells = must_alloc(row->count, sizeof *cells);
    for (size_t i = 0; i < row->count; i++)
        cells[i] = must_copy(row->cells[i]);
    return cells;
}

static void free_cells(char **cells, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(cells[i]);
    free(cells);
}

bool head_add(struct head *head, const struct row *row)
{
    head->rows[head->count++] = (struct row){copy_cells(row), row->count, row->line};
    return head->count < HEAD_ROWS;
}

void head_clear(struct head *head)
{
    for (size_t i = 0; i < head->count; i++)
        free_cells(head->rows[i].cells, head->rows[i].count);
    head->count = 0;
}

static enum visit keep_row(void *head, const struct row *row, struct error *err)
{
    (void)err;
    return head_add(head, row) ? VISIT_ON : VISIT_STOP;
}

static bool is_time(const char *cell)
{
    int64_t ms;
    return time_parse(&(struct time_reader){0}, cell, &ms) != TIME_INVALID;
}

static const char *bare(const char *name)
{
    return name + strspn(name, "# ");
}

static size_t find_column(const struct row *row, const char *names)
{
    for (size_t length; *names; names += length + (names[length] == ' ')) {
        length = strcspn(names, " ");
        for (size_t i = 0; i < row->count; i++)
            if (strncasecmp(bare(row->cells[i]), names, length) == 0 &&
                !bare(row->cells[i])[length])
                return i;
    }
    return NO_COLUMN;
}

size_t layout_column(const struct layout *layout, const char *names)
{
    return find_column(&(struct row){layout->names, layout->columns}, names);
}

const char *layout_name(const struct layout *layout, size_t column)
{
    return column ? layout->names[column] : bare(layout->names[0]);
}

static bool has_time_and_number(const struct row *row, size_t time_column)
{
    const char *time = row_cell(row, time_column);
    double number;
    for (size_t i = 0; isdigit((unsigned char)*time) && i < row->count; i++)
        if (i != time_column && number_parse(row->cells[i], '.', &number))
            return true;
    return false;
}

/* The widest row before the samples that names a time column. What comes before it is a title. */
static const struct row *find_named_header(const struct head *head, const char *names)
{
    const struct row *header = NULL;
    for (const struct row *row = head->rows; row < head->rows + head->count; row++) {
        if (header && has_time_and_number(row, find_column(header, names)))
            break;
        if (row->count >= 2 && (!header || row->count > header->count) &&
            strcmp(row->cells[0], "#datatype") != 0 && find_column(row, names) != NO_COLUMN)
            header = row;
    }
    return header;
}

/* The row before the first that starts with a time. */
static const struct row *find_other_header(const struct head *head)
{
    for (size_t i = 0; i < head->count; i++)
        if (head->rows[i].count >= 2 && is_time(head->rows[i].cells[0]))
            return i && head->rows[i - 1].count >= head->rows[i].count ? &head->rows[i - 1] : NULL;
    return NULL;
}

static void take_header(struct layout *layout, const struct row *row, const char *names)
{
    const size_t time = find_column(row, names), date = find_column(row, "date");
    free_cells(layout->names, layout->columns);
    *layout = (struct layout){layout->delimiter,
                              row->line,
                              copy_cells(row),
                              row->count,
                              .time_column = time == NO_COLUMN ? 0 : time,
                              .date_column = date == time ? NO_COLUMN : date};
}

void layout_take_header(struct layout *layout, const struct row *row)
{
    take_header(layout, row, time_names);
}

/* Spaces are the last resort, since they also lie within names and times. */
static bool search(struct layout *layout, const char *path, const char *names, bool or_first_column,
                   bool *empty, struct error *err)
{
    bool readable = false;
    *layout = (struct layout){0};
    *empty = true;
    for (const char *at = ",;\t| "; *at && !(*at == ' ' && layout->columns); at++) {
        struct head head = {.count = 0};
        readable |= input_rows(path, *at, keep_row, &head, err);
        *empty &= !head.count;
        const struct row *header = find_named_header(&head, names);
        if (!header && or_first_column && *at != ' ')
            header = find_other_header(&head);
        if (header && header->count > layout->columns) {
            layout->delimiter = *at;
            take_header(layout, header, names);
        }
        head_clear(&head);
    }
    return readable || layout->columns;
}

bool layout_find(struct layout *layout, const char *path, struct error *err)
{
    bool empty;
    return search(layout, path, time_names, true, &empty, err) &&
           (layout->columns ||
            FAIL(err, "start it with a header such as `timestamp,cpu,memory`, or --exclude it",
                 "%.300s %s", path,
                 empty ? "is empty" : "has no header that names a time column and a metric"));
}

bool layout_find_by(struct layout *layout, const char *path, const char *names, struct error *err)
{
    bool empty;
    return search(layout, path, names, false, &empty, err);
}

void layout_free(struct layout *layout)
{
    free_cells(layout->names, layout->columns);
    *layout = (struct layout){0};
}

static bool is_same_header(const struct layout *layout, const struct row *row)
{
    bool same = row->count == layout->columns;
    for (size_t i = 0; same && i < row->count; i++)
        same = strcasecmp(row->cells[i], layout->names[i]) == 0;
    return same;
}

enum row_kind layout_row_kind(const struct layout *layout, const struct row *row)
{
    const char *time = row_cell(row, layout->time_column);
    const bool is_comment = row->cells[0][0] == '#';
    if (row->line <= layout->header_line || (is_comment && layout->names[0][0] != '#'))
        return ROW_ASIDE;
    if (strcmp(time, layout->names[layout->time_column]) == 0)
        return !*time || is_same_header(layout, row) ? ROW_ASIDE : ROW_HEADER;
    if (!is_comment && isdigit((unsigned char)*time))
        return ROW_SAMPLE;
    if (row->count >= 2 && find_column(row, time_names) != NO_COLUMN)
        return ROW_HEADER;
    return is_comment ? ROW_ASIDE : ROW_SAMPLE;
}

struct cell_copy layout_time(const struct layout *layout, const struct row *row, const char *zone)
{
    struct cell_copy moment;
    const char *time = row_cell(row, layout->time_column);
    const size_t digits = strspn(time, "0123456789");
    if (layout->date_column != NO_COLUMN && digits <= 2 && time[digits] == ':')
        snprintf(moment.text, sizeof moment.text, "%s %s%s", row_cell(row, layout->date_column),
                 time, zone);
    else
        snprintf(moment.text, sizeof moment.text, "%s", time);
    return moment;
}
