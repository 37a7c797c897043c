#include "trainer/store/spread.h"

#include <stdlib.h>

#include "trainer/store/senders.h"
#include "trainer/util/alloc.h"

/* A node with fewer is taken only if there is room after the others. */
enum { LONG_ENOUGH = 600 };

/* clang-format off */

/* In the order in which they are taken: first those with a false alert, which need a baseline. The
 * newest agents send the most metrics, and who has had a turn lately has an unbroken run. */
static const char nodes_in_order[] =
    "SELECT id, name,"
    " id IN (SELECT node FROM labelled WHERE label = 'false' ORDER BY end_ms DESC LIMIT 200)"
    " FROM nodes ORDER BY 3 DESC, silent, model_format DESC, sends_all_until_ms DESC, " NODE_SHUFFLED;

#define ITS_END "t.start_ms + t.samples * ?2"

/* Of the node ?1, at the interval ?2, in the group ?3. A fault is not learned, however long it
 * lasts. The built-in detector's word is not enough for that, and what a notice marks is a kind of
 * job that is yet to be learned. */
static const char usable_windows[] =
    "SELECT id, samples FROM training t WHERE node = ?1 AND interval_ms = ?2 AND grp = ?3"
    " AND NOT EXISTS (SELECT 1 FROM alerts a WHERE a.node = ?1 AND a.start_ms < " ITS_END
    "  AND (a.end_ms IS NULL OR a.end_ms > t.start_ms)"
    "  AND (a.drill OR a.model NOT NULL AND " ALERT_IS_NO_NOTICE
    "   OR a.severity = 'critical' OR a.label = 'fault')"
    "  AND NOT (" CALLED_FALSE "))"
    " AND " NOT_CALLED_A_FAULT("?1", "t.start_ms", ITS_END) " ORDER BY start_ms DESC";

/* clang-format on */

struct window {
    int64_t id;
    size_t samples;
};

struct node {
    int64_t id;
    char *name;
    bool has_false_alert, listed;
    struct window *windows; /* newest first */
    size_t count, samples;
    size_t taken, taken_samples;
};

struct spread {
    struct sql *sql;
    const char *group;
    int64_t interval_ms;
    size_t room;
    struct node *nodes;
    size_t count;
};

/* Only when it is the node's turn: most of a large fleet's windows are never looked at. */
static void list_windows(const struct spread *spread, struct node *node)
{
    if (node->listed)
        return;
    node->listed = true;
    sqlite3_stmt *row = SQL_QUERY(spread->sql, usable_windows, SQL_INT(node->id),
                                  SQL_INT(spread->interval_ms), SQL_TEXT(spread->group));
    while (sql_next(spread->sql, row)) {
        const struct window window = {sqlite3_column_int64(row, 0),
                                      (size_t)sqlite3_column_int64(row, 1)};
        APPEND(node->windows, node->count) = window;
        node->samples += window.samples;
    }
}

/* Its newest windows, until it has given that many samples. */
static void take(struct spread *spread, struct node *node, size_t samples)
{
    list_windows(spread, node);
    for (; node->taken < node->count && node->taken_samples < samples; node->taken++) {
        const size_t more = node->windows[node->taken].samples;
        if (more > spread->room)
            return;
        spread->room -= more;
        node->taken_samples += more;
    }
}

static void fill(struct spread *spread)
{
    struct node *const nodes = spread->nodes;
    const size_t half = spread->room / 2;
    for (size_t i = 0; i < spread->count && nodes[i].has_false_alert && spread->room > half; i++)
        take(spread, &nodes[i], STRETCH_SAMPLES / 2);
    for (size_t i = 0; i < spread->count; i++) {
        if (spread->room < LONG_ENOUGH)
            return;
        list_windows(spread, &nodes[i]);
        if (nodes[i].samples >= LONG_ENOUGH && !nodes[i].has_false_alert)
            take(spread, &nodes[i], STRETCH_SAMPLES);
    }
    /* There is room for more: the other nodes, and longer runs of all alike. */
    for (size_t before = SIZE_MAX; spread->room < before;) {
        before = spread->room;
        for (size_t i = 0; i < spread->count; i++)
            take(spread, &nodes[i], nodes[i].taken_samples + STRETCH_SAMPLES / 2);
    }
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct node *)a)->name, ((const struct node *)b)->name);
}

size_t spread_choose(struct sql *sql, const char *group, int64_t interval_ms, size_t capacity,
                     int64_t **windows)
{
    struct spread spread = {sql, group, interval_ms, capacity};
    for (sqlite3_stmt *row = sql_query(sql, nodes_in_order, NULL); sql_next(sql, row);)
        APPEND(spread.nodes, spread.count) = (struct node){
            sqlite3_column_int64(row, 0), must_copy(sql_text(row, 1)), sqlite3_column_int(row, 2)};
    *windows = NULL;
    if (!spread.count)
        return 0;
    fill(&spread);
    qsort(spread.nodes, spread.count, sizeof *spread.nodes, by_name);
    size_t count = 0;
    for (struct node *node = spread.nodes; node < spread.nodes + spread.count; node++) {
        while (node->taken)
            APPEND(*windows, count) = node->windows[--node->taken].id;
        free(node->windows);
        free(node->name);
    }
    free(spread.nodes);
    return count;
}
