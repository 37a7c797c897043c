#include "trainer/learn/role_list.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "common/cells.h"
#include "trainer/util/alloc.h"

#define REMEDY "start it with the line metric,role, and give one of each on every other line"

enum { MOST_ROWS = 10000 };

struct reader {
    struct role_list *list;
    bool has_heading;
    size_t metric_column, role_column;
};

/* The heading decides the delimiter: with a wrong one, it is a single cell. */
static enum visit take_heading(void *context, const struct row *row, struct error *err)
{
    (void)err;
    struct reader *reader = context;
    reader->metric_column = reader->role_column = SIZE_MAX;
    for (size_t i = 0; i < row->count; i++) {
        if (strcasecmp(row->cells[i], "metric") == 0)
            reader->metric_column = i;
        if (strcasecmp(row->cells[i], "role") == 0)
            reader->role_column = i;
    }
    reader->has_heading = reader->metric_column != SIZE_MAX && reader->role_column != SIZE_MAX;
    return row->cells[0][0] == '#' ? VISIT_ON : VISIT_STOP;
}

static bool add_row(struct role_list *list, const char *metric, const char *word, struct error *err)
{
    enum mrt_role role = 0;
    while (role < MRT_ROLES && strcasecmp(word, mrt_role_name(role)) != 0)
        role++;
    if (!*metric)
        return FAIL(err, REMEDY, "the row names no metric");
    if (role == MRT_ROLES)
        return FAIL(err,
                    "write demand, ambient, response, overhead, ignore or unknown, and quote a "
                    "name that has a comma",
                    "\"%.40s\" is no role", word);
    if (list->count == MOST_ROWS)
        return FAIL(err, "use globs, such as fan*", "there are over %d rows", MOST_ROWS);
    APPEND(list->rows, list->count) = (struct role_row){must_copy(metric), role};
    return true;
}

static enum visit take_row(void *context, const struct row *row, struct error *err)
{
    const struct reader *reader = context;
    const char *metric = row_cell(row, reader->metric_column),
               *role = row_cell(row, reader->role_column);
    const bool is_heading = strcasecmp(role, "role") == 0;
    return row->cells[0][0] == '#' || is_heading || add_row(reader->list, metric, role, err)
               ? VISIT_ON
               : VISIT_FAILED;
}

bool role_list_read(struct role_list *list, const char *path, struct error *err)
{
    struct reader reader = {list};
    for (const char *delimiter = ",;\t"; *delimiter; delimiter++) {
        if (!cells_read(path, *delimiter, take_heading, &reader, err))
            return false;
        if (reader.has_heading)
            return cells_read(path, *delimiter, take_row, &reader, err);
    }
    return FAIL(err, REMEDY, "%.300s has no columns metric and role", path);
}

void role_list_free(struct role_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->rows[i].metric);
    free(list->rows);
    *list = (struct role_list){0};
}

bool role_row_matches(const struct role_row *row, const char *metric)
{
    return strcasecmp(row->metric, metric) == 0 || fnmatch(row->metric, metric, FNM_CASEFOLD) == 0;
}
