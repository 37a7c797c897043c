/* Labels to and from spreadsheets. */
#include <csv.h>
#include <ctype.h>
#include <stdlib.h>

#include "common/clock.h"
#include "trainer/import/layout.h"
#include "trainer/import/times.h"
#include "trainer/labels/labels.h"
#include "trainer/store/journal.h"
#include "trainer/store/labels.h"

/* A spreadsheet may run a cell that starts with one of these, so an apostrophe is put before it. */
#define RISKY "'=+-@\t\r\n "

enum column { NODE, START, END, LABEL, NOTE, ALERT, COLUMNS };

static const char *const names[COLUMNS] = {"node", "start", "end", "label", "note", "alert"};

bool labels_export(struct store *store, FILE *to, struct error *err)
{
    sqlite3_stmt *row = store_query_labels(&store->sql);
    for (enum column i = 0; i < COLUMNS; i++)
        fprintf(to, "%s%c", names[i], i + 1 < COLUMNS ? ',' : '\n');
    while (sql_next(&store->sql, row)) {
        for (enum column i = 0; i < COLUMNS; i++) {
            char cell[1024];
            const char *text = sql_text(row, (int)i);
            snprintf(cell, sizeof cell, "%s%s", *text && strchr(RISKY, *text) ? "'" : "", text);
            if (strpbrk(cell, ",;\t\"\r\n"))
                csv_fwrite(to, cell, strlen(cell));
            else
                fputs(cell, to);
            fputc(i + 1 < COLUMNS ? ',' : '\n', to);
        }
    }
    return sql_check(&store->sql, err);
}

struct importer {
    struct sql *sql;
    struct time_reader times;
    size_t columns[COLUMNS], count;
    bool has_header;
};

static enum visit take_header(struct importer *im, const struct row *row, struct error *err)
{
    for (enum column i = 0; i < COLUMNS; i++) {
        im->columns[i] = layout_find_column(row, (const char *const[]){names[i], NULL});
        if (im->columns[i] == NO_COLUMN && i < NOTE) {
            error_set(err, "start it with the header `node,start,end,label`",
                      "there is no column %s", names[i]);
            return VISIT_FAILED;
        }
    }
    im->has_header = true;
    return VISIT_ON;
}

/* A row is about an alert if this store has that very one. */
static enum visit take_row(void *context, const struct row *row, struct error *err)
{
    struct importer *im = context;
    const char *cells[COLUMNS];
    if (!im->has_header)
        return take_header(im, row, err);
    for (enum column i = 0; i < COLUMNS; i++) {
        cells[i] = row_cell(row, im->columns[i]);
        cells[i] += cells[i][0] == '\'' && cells[i][1] && strchr(RISKY, cells[i][1]);
    }
    char word[40]; /* a spreadsheet writes FALSE */
    snprintf(word, sizeof word, "%s", cells[LABEL]);
    for (char *letter = word; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    struct label label = {cells[NODE], .label = word, .note = cells[NOTE]};
    if (!time_read(&im->times, cells[START], &label.start_ms, err) ||
        !time_read(&im->times, cells[END], &label.end_ms, err))
        return VISIT_FAILED;
    const int64_t alert = strtoll(cells[ALERT], NULL, 10);
    label.end_ms += *cells[ALERT] && label.end_ms == label.start_ms;
    if (store_has_alert(im->sql, alert, label.nodes, label.start_ms))
        labels_put_alert(im->sql, alert, label.label);
    else
        labels_put_stretch(im->sql, label);
    im->count++;
    return sql_check(im->sql, err) ? VISIT_ON : VISIT_FAILED;
}

static enum visit count_cells(void *count, const struct row *row, struct error *err)
{
    (void)err;
    *(size_t *)count = row->count;
    return VISIT_STOP;
}

bool labels_import(struct store *store, const char *path, enum date_order order, size_t *count,
                   struct error *err)
{
    struct importer importer = {&store->sql, {order}};
    char delimiter = ',';
    for (const char *other = ";\t"; *other; other++)
        if (cells_read(path, *other, count_cells, count, err) && *count >= NOTE)
            delimiter = *other;
    sql_begin(&store->sql);
    if (!cells_read(path, delimiter, take_row, &importer, err))
        sql_fail(&store->sql, err);
    if (!importer.has_header)
        sql_refuse(&store->sql, "start it with the header `node,start,end,label`",
                   "%.300s is empty", path);
    *count = importer.count;
    return journal_commit(store, clock_wall_ms(), err, "imported %zu labels", *count);
}
