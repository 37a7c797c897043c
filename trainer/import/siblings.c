#include "trainer/import/siblings.h"

#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/hash.h"
#include "trainer/import/input.h"
#include "trainer/util/alloc.h"

enum { MOST_ROWS = 1 << 20, LEAST_PAIRS = 3 };

/* Each reading of a whole file takes time, and a column that names its rows comes early. */
enum { LEADING_COLUMNS = 6 };

struct mark {
    int64_t owner, time_ms, value; /* the first and last are hashes */
};

struct survey {
    const struct table *table;
    size_t column;
    struct time_reader times;
    struct mark *marks;
    size_t count, changes;
};

static uint64_t hash_of(const char *cell)
{
    return hash_fnv1a(cell, strlen(cell));
}

static void add_row(struct survey *s, const struct row *row)
{
    const struct table *table = s->table;
    uint64_t owner = 0;
    for (size_t i = 0; i < table->layout->columns; i++)
        if (table->columns[i].use >= COLUMN_TAG || i == table->measurement || i == table->field)
            owner = 31 * owner + hash_of(row_cell(row, i));
    struct mark mark = {
        (int64_t)owner,
        .value = (int64_t)(s->column == NO_COLUMN ? row->line : hash_of(row_cell(row, s->column)))};
    if (time_parse(&s->times, layout_time(table->layout, row, "").text, &mark.time_ms) != TIME_OK)
        return;
    s->changes += s->count && s->marks[s->count - 1].value != mark.value;
    APPEND(s->marks, s->count) = mark;
}

static enum visit take_row(void *context, const struct row *row, struct error *err)
{
    (void)err;
    struct survey *s = context;
    const enum row_kind kind = layout_row_kind(s->table->layout, row);
    if (kind == ROW_SAMPLE)
        add_row(s, row);
    return kind == ROW_HEADER || s->count == MOST_ROWS ? VISIT_STOP : VISIT_ON;
}

static int by_number(const void *a, const void *b)
{
    const int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

static int by_mark(const void *a, const void *b)
{
    const struct mark *x = a, *y = b;
    return x->owner != y->owner       ? by_number(&x->owner, &y->owner)
           : x->time_ms != y->time_ms ? by_number(&x->time_ms, &y->time_ms)
                                      : by_number(&x->value, &y->value);
}

/* nvidia-smi stamps each GPU anew. Such steps are far shorter than those between its rounds. */
static int64_t instant_ms(const struct mark *marks, size_t count, int64_t *steps)
{
    size_t taken = 0;
    for (size_t i = 1; i < count; i++)
        if (marks[i].owner == marks[i - 1].owner)
            steps[taken++] = marks[i].time_ms - marks[i - 1].time_ms;
    qsort(steps, taken, sizeof *steps, by_number);
    const int64_t limit_ms = taken ? steps[taken * 19 / 20] / 8 : 0;
    return limit_ms < SECOND_MS / 2 ? limit_ms : SECOND_MS / 2;
}

static size_t count_values(const struct mark *marks, size_t count, int64_t *values)
{
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++)
        values[i] = marks[i].value;
    qsort(values, count, sizeof *values, by_number);
    for (size_t i = 0; i < count; i++)
        distinct += !i || values[i] != values[i - 1];
    return distinct;
}

static enum siblings judge(struct mark *marks, size_t count)
{
    int64_t *scratch = must_alloc(count, sizeof *scratch);
    qsort(marks, count, sizeof *marks, by_mark);
    const int64_t limit_ms = instant_ms(marks, count, scratch);
    size_t pairs = 0, steps = 0, together = 1, most_together = 1;
    for (size_t i = 1; i < count; i++) {
        if (!by_mark(&marks[i], &marks[i - 1]))
            continue;
        const bool same_owner = marks[i].owner == marks[i - 1].owner;
        const bool pair = same_owner && marks[i].value != marks[i - 1].value &&
                          marks[i].time_ms - marks[i - 1].time_ms <= limit_ms;
        steps += same_owner;
        pairs += pair;
        together = pair ? together + 1 : 1;
        most_together = together > most_together ? together : most_together;
    }
    const bool few = count_values(marks, count, scratch) <= 2 * most_together;
    free(scratch);
    return pairs < LEAST_PAIRS || 4 * pairs < steps ? SIBLINGS_NONE
           : few                                    ? SIBLINGS_FEW
                                                    : SIBLINGS_MANY;
}

enum siblings siblings_in(const struct table *table, const struct head *head, size_t column)
{
    /* Either order of day and month keeps equal times equal. */
    struct survey s = {table, column, {ORDER_DMY}};
    for (size_t i = 0; i < head->count; i++)
        add_row(&s, &head->rows[i]);
    const enum tag_kind kind = column == NO_COLUMN ? TAG_REMARK : table->columns[column].tag.kind;
    if (head->count == HEAD_ROWS && s.changes <= 2 && table->layout->header_line <= HEAD_ROWS &&
        (kind == TAG_DEVICE || (kind == TAG_UNKNOWN && column < LEADING_COLUMNS))) {
        struct error met_again_later;
        free(s.marks);
        s = (struct survey){table, column, {ORDER_DMY}};
        input_rows(table->path, table->layout->delimiter, take_row, &s, &met_again_later);
    }
    const enum siblings result = s.count ? judge(s.marks, s.count) : SIBLINGS_NONE;
    free(s.marks);
    return result;
}
