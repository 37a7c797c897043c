/* Compares each job's nodes as their summaries come in, and raises what it finds as alerts. */
#include <stdlib.h>

#include "common/clock.h"
#include "trainer/alerts/alerts.h"
#include "trainer/alerts/grouping.h"
#include "trainer/peers/passes.h"
#include "trainer/tasks/tasks.h"
#include "trainer/util/alloc.h"

/* What the watch knows is not stored. After a start it reads the summaries again, from before the
 * oldest of its alerts that is still open. */
enum { LEAD_ROUNDS = 30, MOST_ROUNDS_BACK = 1500 };

#define ITS_ALERTS                                                                                 \
    "end_ms IS NULL AND finding < 0"                                                               \
    " AND kind IN ('straggler', 'hung_collective', 'job_slowed', '" ALERT_SHARED "')"

struct comparer {
    struct live_pass pass;
    struct peer_finding *news;
    size_t news_count;
    bool caught_up;
};

static void note(void *context, const struct peer_finding *finding)
{
    struct comparer *c = context;
    APPEND(c->news, c->news_count) = *finding;
}

static const char *text_of(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static void raise_alert(struct sql *sql, const struct peer_finding *v)
{
    json_t *said = peer_finding_to_json(v, false);
    json_t *causes =
        json_pack("[{s:O, s:O, s:O}]", "name", json_object_get(said, "metric"), "observed",
                  json_object_get(said, "observed"), "expected", json_object_get(said, "expected"));
    char *metrics = must_exist(json_dumps(causes, JSON_LINE));
    const int64_t id = alerts_raise(
        sql, &(struct own_alert){(int64_t)v->node_id, text_of(said, "kind"),
                                 text_of(said, "message"), text_of(said, "remedy"), v->start_ms,
                                 text_of(said, "blame"), v->job, v->address, metrics});
    SQL_RUN(sql, "UPDATE alerts SET held = 1 WHERE id = ?", SQL_INT(id));
    free(metrics);
    json_decref(causes);
    json_decref(said);
}

#define SAME_CAUSE "node = ?1 AND kind = ?2 AND coalesce(job, '') = ?3 AND finding < 0"

/* A verdict that is reached again after a start, or that an operator cleared, has its alert. */
static void store_finding(struct sql *sql, const struct peer_finding *v)
{
    const struct sql_value *values =
        SQL_VALUES(SQL_INT(v->node_id), SQL_TEXT(peer_finding_kind_name(v->kind)), SQL_TEXT(v->job),
                   SQL_INT(v->end_ms), SQL_INT(v->kind == PEER_SHARED));
    if (!v->open)
        sql_run(sql,
                "UPDATE alerts SET held = 0, end_ms = iif(?5, NULL, max(start_ms, ?4))"
                " WHERE " SAME_CAUSE " AND end_ms IS NULL AND start_ms <= ?4",
                values);
    else if (!sql_run(sql, "SELECT 1 FROM alerts WHERE " SAME_CAUSE " AND end_ms >= ?4 AND ?5 >= 0",
                      values))
        raise_alert(sql, v);
}

static bool store_news(struct comparer *c, struct sql *sql, bool catching_up, struct error *err)
{
    if (!c->news_count && (catching_up || c->caught_up))
        return true;
    sql_script(sql, "BEGIN IMMEDIATE");
    const int64_t before = storms_changes(sql), now_ms = clock_wall_ms();
    for (size_t i = 0; i < c->news_count; i++)
        store_finding(sql, &c->news[i]);
    if (!catching_up && !c->caught_up)
        SQL_RUN(sql,
                "UPDATE alerts SET held = 0, end_ms = iif(blame = 'shared', NULL, max(start_ms, ?))"
                " WHERE held = 2 AND " ITS_ALERTS,
                SQL_INT(now_ms));
    storms_fold(sql, now_ms, before);
    storms_settle(sql, now_ms);
    if (!sql_commit(sql, err))
        return false;
    c->caught_up |= !catching_up;
    free(c->news);
    c->news = NULL;
    c->news_count = 0;
    return true;
}

void task_compare_end(struct task *task)
{
    struct comparer *c = task->state;
    if (c) {
        pass_finish(&c->pass);
        free(c->news);
    }
    free(c);
    task->state = NULL;
}

/* `held` is 2 until the watch has found that alert again. */
static struct comparer *begin(struct store *store, int64_t interval_ms)
{
    struct comparer *c = must_alloc(1, sizeof *c);
    const int64_t now_ms = clock_wall_ms(), round_ms = 60 * interval_ms;
    SQL_RUN(&store->sql, "UPDATE alerts SET held = 2 WHERE held = ? AND " ITS_ALERTS, SQL_INT(1));
    const int64_t from_ms = SQL_RUN(
        &store->sql,
        "SELECT max(min(coalesce(min(start_ms), ?1), ?1), ?2) FROM alerts WHERE " ITS_ALERTS,
        SQL_INT(now_ms), SQL_INT(now_ms - MOST_ROUNDS_BACK * round_ms));
    c->pass.analysis = (struct peer_analysis){.tell = note, .context = c};
    pass_start(&c->pass, store, from_ms - LEAD_ROUNDS * round_ms, 0);
    return c;
}

/* A round's last summary starts at its end, takes as long again, and waits its turn to be sent. */
static bool is_due(const struct live_pass *pass)
{
    return clock_wall_ms() > pass->next_ms + 5 * pass->analysis.length_ms / 2 + 2 * SECOND_MS;
}

bool task_compare(struct task *task, struct error *err)
{
    struct comparer *c = task->state;
    struct sql *sql = &task->store.sql;
    if (c && !is_due(&c->pass) && c->pass.next_ms < clock_wall_ms())
        return store_news(c, sql, false, err);
    const int64_t interval_ms = pass_interval(&task->store);
    if (c && (interval_ms != c->pass.interval_ms || summaries_are_outdated(&c->pass.feed) ||
              c->pass.next_ms > clock_wall_ms() || task->failures))
        task_compare_end(task);
    if (!interval_ms)
        return true;
    c = task->state = task->state ? task->state : begin(&task->store, interval_ms);
    while (is_due(&c->pass) && !tasks_are_stopping() && !sql->failed)
        pass_take_round(&c->pass);
    return store_news(c, sql, tasks_are_stopping(), err);
}
