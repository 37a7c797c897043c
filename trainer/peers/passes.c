#include "trainer/peers/passes.h"

#include <stdlib.h>

#include "common/clock.h"
#include "proto/wire.h"
#include "trainer/import/history.h"
#include "trainer/util/alloc.h"

enum { ROUND_SAMPLES = 30 };

int64_t pass_interval(struct store *store)
{
    return sql_run(&store->sql,
                   "SELECT interval_ms FROM nodes GROUP BY 1"
                   " ORDER BY count(jobs) DESC, count(*) DESC, 1 LIMIT 1",
                   NULL);
}

void pass_start(struct live_pass *pass, struct store *store, int64_t from_ms, int64_t lasts_ms)
{
    struct peer_analysis *w = &pass->analysis;
    summaries_open(&pass->feed, store);
    pass->interval_ms = pass_interval(store);
    *w = (struct peer_analysis){&pass->feed.columns, .tell = w->tell, .context = w->context};
    w->length_ms = WIRE_SUMMARY_SAMPLES * (pass->interval_ms ? pass->interval_ms : SECOND_MS);
    w->first_ms = pass->next_ms = from_ms - from_ms % w->length_ms;
    analysis_start(w, lasts_ms);
}

void pass_take_round(struct live_pass *pass)
{
    const int64_t from_ms = pass->next_ms;
    pass->next_ms += pass->analysis.length_ms;
    summaries_visit(&pass->feed,
                    (struct summary_range){from_ms, pass->next_ms, 0, pass->interval_ms},
                    analysis_add, &pass->analysis);
    analysis_move_to(&pass->analysis, pass->next_ms);
}

void pass_finish(struct live_pass *pass)
{
    analysis_finish(&pass->analysis);
    summaries_close(&pass->feed);
}

/* The history comes a node at a time, and the watch wants it a round at a time. The stage's
 * database turns it around, in a fixed amount of memory. */
struct turner {
    struct sql *sql;
    size_t place, bytes;
};

static void put_aside(void *context, const struct stretch *s)
{
    const struct turner *t = context;
    if (*s->job)
        SQL_RUN(t->sql, "INSERT INTO rounds VALUES (?, ?, ?, ?)", SQL_INT(s->start_ms),
                SQL_INT(t->place), SQL_TEXT(s->job), SQL_BLOB(s->values, t->bytes));
}

static void analysis_rounds(struct peer_analysis *w, const struct stretches *feed, size_t bytes)
{
    struct sql *sql = &feed->stage->sql;
    float *values = must_alloc(bytes, 1);
    for (sqlite3_stmt *row = sql_query(sql, "SELECT * FROM rounds ORDER BY 1, 2", NULL);
         sql_next(sql, row);) {
        const size_t place = (size_t)sqlite3_column_int64(row, 1);
        memcpy(values, sql_slice(row, 3).bytes, bytes);
        analysis_move_to(w, sqlite3_column_int64(row, 0));
        analysis_add(w, &(struct stretch){place, feed->stage->nodes[place].name,
                                          .job = sql_text(row, 2), .values = values,
                                          .gpus = feed->gpus, .gpu_names = feed->gpu_names,
                                          .gpu_values = values + feed->columns.node.count});
    }
    free(values);
}

bool pass_over_history(struct peer_analysis *w, struct stage *stage, int64_t lasts_ms,
                       struct error *err)
{
    const int64_t step_ms = history_interval(stage), half_minute = MINUTE_MS / 2;
    const int64_t length_ms = step_ms > half_minute ? step_ms
                              : ROUND_SAMPLES * step_ms > half_minute || !step_ms
                                  ? half_minute
                                  : ROUND_SAMPLES * step_ms;
    struct stretches feed;
    stretches_open(&feed, stage, length_ms);
    struct turner turner = {&stage->sql};
    turner.bytes = (feed.columns.node.count + feed.gpus * feed.columns.gpu.count) * sizeof(float);
    sql_script(&stage->sql, "CREATE TABLE rounds (start_ms, node, job, means)");
    bool ok =
        turner.bytes || FAIL(err, "check its columns", "the history has times, but no values");
    for (; ok && turner.place < stage->node_count; turner.place++)
        ok = stretches_visit(&feed, &stage->nodes[turner.place], put_aside, &turner, err);
    if (ok) {
        w->columns = &feed.columns;
        w->length_ms = length_ms;
        w->first_ms = sql_run(&stage->sql, "SELECT min(start_ms) FROM rounds", NULL);
        analysis_start(w, lasts_ms);
        analysis_rounds(w, &feed, turner.bytes);
        analysis_finish(w);
    }
    stretches_close(&feed);
    return ok && sql_check(&stage->sql, err);
}
