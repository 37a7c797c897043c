#include "trainer/alerts/operator_actions.h"

#include "common/clock.h"
#include "proto/names.h"
#include "trainer/store/journal.h"
#include "trainer/util/hostlist.h"

struct silencer {
    struct sql *sql;
    struct silence *silence;
    int64_t until_ms;
};

static void silence_node(void *context, const char *node)
{
    const struct silencer *s = context;
    struct error err;
    if (!node_name_check(node, &err))
        sql_fail(s->sql, &err);
    s->silence->count++;
    s->silence->unknown += !SQL_RUN(s->sql, "SELECT 1 FROM nodes WHERE name = ?", SQL_TEXT(node));
    SQL_RUN(s->sql, "INSERT OR REPLACE INTO silences VALUES (?, ?, ?)", SQL_TEXT(node),
            SQL_INT(s->until_ms), SQL_TEXT(s->silence->reason));
}

bool store_silence(struct store *store, struct silence *silence, struct error *err)
{
    struct silencer silencer = {&store->sql, silence, clock_wall_ms() + silence->for_ms};
    sql_script(&store->sql, "BEGIN IMMEDIATE");
    if (!hostlist_expand(silence->nodes, silence_node, &silencer, err))
        sql_fail(&store->sql, err);
    if (!silence->count)
        sql_refuse(&store->sql, "name some, as in gpu[01-04]", "the list has no nodes");
    return silence->for_ms
               ? journal_commit(store, err, "silenced %.200s for %.3g h%s%s", silence->nodes,
                                (double)silence->for_ms / HOUR_MS, silence->reason ? ": " : "",
                                silence->reason ? silence->reason : "")
               : journal_commit(store, err, "ended the silence of %.200s", silence->nodes);
}

static void change_open_alert(struct sql *sql, const char *statement, int64_t alert,
                              int64_t time_ms)
{
    sql_script(sql, "BEGIN IMMEDIATE");
    if (!SQL_RUN(sql, statement, SQL_INT(alert), SQL_INT_OR_NULL(time_ms)))
        sql_refuse(sql, "look at the alerts again", "there is no open alert %lld",
                   (long long)alert);
}

bool store_acknowledge(struct store *store, int64_t alert, bool seen, struct error *err)
{
    change_open_alert(
        &store->sql,
        "UPDATE alerts SET acknowledged_ms = ?2 WHERE id = ?1 AND end_ms IS NULL RETURNING 1",
        alert, seen ? clock_wall_ms() : 0);
    return journal_commit(store, err, "%s alert %lld",
                          seen ? "acknowledged" : "took back the acknowledgement of",
                          (long long)alert);
}

bool store_clear(struct store *store, int64_t alert, struct error *err)
{
    change_open_alert(
        &store->sql,
        "UPDATE alerts SET cleared_ms = ?2, end_ms = iif(finding >= 0 AND EXISTS (SELECT 1"
        " FROM nodes WHERE id = node AND NOT silent AND nodes.stream = alerts.stream),"
        " NULL, max(start_ms, ?2)) WHERE id = ?1 AND end_ms IS NULL RETURNING 1",
        alert, clock_wall_ms());
    return journal_commit(store, err, "cleared alert %lld", (long long)alert);
}
