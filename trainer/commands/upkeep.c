/* silence and label: what an operator tells the store. */
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/host/clock.h"
#include "proto/host/log.h"
#include "proto/host/text.h"
#include "proto/names.h"
#include "trainer/commands/commands.h"
#include "trainer/history/hostlist.h"
#include "trainer/store/store.h"

struct silence {
    struct sql *sql;
    int64_t until_ms;
    const char *reason;
    size_t count, unknown;
};

static void silence_node(void *context, const char *node)
{
    struct silence *s = context;
    struct fault why;
    if (!node_name_check(node, &why))
        sql_fail(s->sql, &why);
    s->count++;
    s->unknown += !SQL_RUN(s->sql, "SELECT 1 FROM nodes WHERE name = ?", SQL_TEXT(node));
    SQL_RUN(s->sql, "INSERT OR REPLACE INTO silences VALUES (?, ?, ?)", SQL_TEXT(node),
            SQL_INT(s->until_ms), SQL_TEXT(s->reason));
}

static int run_silence(struct call *call)
{
    int64_t ms = 2 * HOUR_MS;
    bool end = false;
    const char *reason = NULL;
    struct option options[] = {
        {"for", OPTION_DURATION, &ms, "TIME", "then it ends by itself (default 2h)", SECOND_MS,
         3650 * DAY_MS},
        {"reason", OPTION_TEXT, &reason, "TEXT", "shown by `picket nodes`"},
        {"end", OPTION_SWITCH, &end, NULL, "end the silence now"},
        {0},
    };
    cli_parse(call, options, 2, 2);
    if (end && options[0].given)
        cli_refuse(call, "give --for or --end, not both");
    json_t *valid = json_string(reason ? reason : "");
    if (!valid)
        cli_refuse(call, "--reason is not UTF-8");
    json_decref(valid);
    struct store store;
    struct fault why;
    struct silence silence = {&store.sql, clock_wall_ms() + (end ? 0 : ms), reason};
    if (!store_open(&store, call->args[0], &why))
        return log_error(&why);
    sql_script(&store.sql, "BEGIN IMMEDIATE");
    if (!hostlist_expand(call->args[1], silence_node, &silence, &why))
        sql_fail(&store.sql, &why);
    const bool ok = sql_commit(&store.sql, &why);
    store_close(&store);
    if (!ok)
        return log_error(&why);
    char until[32];
    struct text out = TEXT_IN(until);
    text_add_local_time(&out, silence.until_ms);
    if (silence.unknown)
        log_line("warning: %zu of those have never reported; check the names", silence.unknown);
    printf("%zu node%s silenced until %s\n", silence.count, silence.count == 1 ? " is" : "s are",
           until);
    return EXIT_SUCCESS;
}

static int run_label(struct call *call)
{
    cli_parse(call, (struct option[]){{0}}, 3, 3);
    char *end;
    const long long alert = strtoll(call->args[1], &end, 10);
    const char *label = call->args[2];
    if (*end ||
        (strcmp(label, "fault") != 0 && strcmp(label, "false") != 0 && strcmp(label, "none") != 0))
        cli_refuse(call, "after DIR come an alert's number, and fault, false or none");
    struct store store;
    struct fault why;
    if (!store_open(&store, call->args[0], &why))
        return log_error(&why);
    const bool found =
        SQL_RUN(&store.sql, "UPDATE alerts SET label = nullif(?, 'none') WHERE id = ? RETURNING 1",
                SQL_TEXT(label), SQL_INT(alert));
    const bool ok =
        sql_check(&store.sql, &why) &&
        (found || FAIL(&why, "`picket alerts DIR` lists them", "there is no alert %lld", alert));
    store_close(&store);
    return ok ? EXIT_SUCCESS : log_error(&why);
}

const struct command command_silence = {
    "silence", "DIR NODES [--for 2h | --end] [--reason TEXT]",
    "Neither notify of nor drain these nodes, for maintenance",
    "NODES is a Slurm host list, such as gpu[01-04],login1. Their alerts are still stored.",
    run_silence};
const struct command command_label = {
    "label", "DIR ALERT (fault | false | none)", "Say whether an alert was right",
    "New models are checked against the labels, and only a false alert's samples are learned from.",
    run_label};
