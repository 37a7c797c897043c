/* Drains, through Slurm, the nodes that have a confirmed fault of their own. It resumes none, and
 * drains a node once for an alert, so an administrator has the last word. */
#include <ctype.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/log.h"
#include "trainer/tasks/tasks.h"
#include "trainer/util/alloc.h"
#include "trainer/util/name_set.h"
#include "trainer/util/subprocess.h"

#define OUR_REASON "picket: "

/* An alert's `action`. One that starts with "held" is looked at again. */
#define DRAINED "drained"
#define WOULD_DRAIN "held: would drain, but this is a dry run"
#define ALREADY "left: already out of service"
#define OVER_CAP "held: drain_cap is reached"
#define UNPROVEN "held: neither the node's own token nor its own address"
#define UNKNOWN "held: Slurm has no such node"
#define FAILED "held: scontrol failed"

enum { AGAIN_MS = 15000 };

struct suspect {
    int64_t alert;
    bool vouched;
    char node[sizeof((picket_Report){0}).node], address[64], action[64], reason[256];
};

static bool is_own_address(const char *node, const char *address)
{
    struct addrinfo *found;
    bool own = false;
    if (getaddrinfo(node, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found) != 0)
        return false;
    address += strncmp(address, "::ffff:", 7) == 0 ? 7 : 0;
    for (const struct addrinfo *each = found; each; each = each->ai_next) {
        char text[NI_MAXHOST];
        own |= getnameinfo(each->ai_addr, each->ai_addrlen, text, sizeof text, NULL, 0,
                           NI_NUMERICHOST) == 0 &&
               strcmp(text, address) == 0;
    }
    freeaddrinfo(found);
    return own;
}

/* Lines of NAME|STATE|REASON. With a null `node`, for all. */
static char *ask_slurm(const char *node, struct error *err)
{
    char only[320];
    struct blob output = {0};
    snprintf(only, sizeof only, "--nodes=%s", node ? node : "");
    subprocess_run((const char *[]){"sinfo", "--noheader", "--all", "--Node", "--format=%N|%T|%E",
                                    node ? only : NULL, NULL},
                   "", &output, err);
    return (char *)output.bytes;
}

static bool list_ours(struct name_set *ours, struct error *err)
{
    char *const text = ask_slurm(NULL, err), *rest = text;
    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *name = strsep(&line, "|"), *state = strsep(&line, "|");
        if (state && line && strncmp(line, OUR_REASON, strlen(OUR_REASON)) == 0)
            name_set_add(ours, name);
    }
    free(text);
    return text != NULL;
}

/* Slurm is asked just before, since a drain would replace another's reason. */
static const char *find_obstacle(const char *node, bool *asked, struct error *err)
{
    char *const text = ask_slurm(node, err), *rest = text;
    const char *name = strsep(&rest, "|"), *state = strsep(&rest, "|"),
               *reason = strsep(&rest, "\n");
    const char *obstacle = !reason || strcmp(name, node) != 0 ? UNKNOWN
                           : strstr(state, "drain") || strstr(state, "down") ||
                                   strstr(state, "fail") || (*reason && strcmp(reason, "none") != 0)
                               ? ALREADY
                               : NULL;
    *asked = text != NULL;
    free(text);
    return obstacle;
}

/* Null if Slurm does not answer. */
static const char *decide(const struct settings *settings, const struct suspect *s,
                          struct name_set *ours, struct error *err)
{
    char node[300], reason[300];
    bool asked;
    if (!s->vouched && !is_own_address(s->node, s->address))
        return UNPROVEN;
    if (name_set_find(ours, s->node) == NAME_NOT_FOUND &&
        (int64_t)ours->count >= settings->drain_cap)
        return OVER_CAP;
    const char *obstacle = find_obstacle(s->node, &asked, err);
    if (!asked || obstacle)
        return asked ? obstacle : NULL;
    name_set_add(ours, s->node); /* also if scontrol fails, which it may do after the deed */
    if (settings->drain == DRAIN_DRY_RUN)
        return WOULD_DRAIN;
    snprintf(node, sizeof node, "nodename=%s", s->node);
    snprintf(reason, sizeof reason, "reason=" OUR_REASON "%s", s->reason);
    for (char *c = reason + strlen("reason="); *c; c++) /* the node chose some of it */
        if (!isalnum((unsigned char)*c) && !strchr(" ,.:_-/()", *c))
            *c = '?';
    if (subprocess_run((const char *[]){"scontrol", "update", node, "state=drain", reason, NULL},
                       "", NULL, err) == CALL_DONE)
        return DRAINED;
    if (strcmp(s->action, FAILED) != 0)
        log_warning(err);
    return FAILED;
}

static size_t list_suspects(struct sql *sql, bool again, struct suspect **suspects)
{
    size_t count = 0;
    free(*suspects);
    *suspects = NULL;
    sqlite3_stmt *row = SQL_QUERY(
        sql,
        "SELECT alerts.id, vouched, name, address, action, 'alert ' || alerts.id || ', ' || kind"
        " || coalesce(' on ' || device, '') || ': ' || message"
        " FROM alerts JOIN nodes ON nodes.id = alerts.node WHERE end_ms IS NULL"
        " AND severity = 'critical' AND blame = 'node' AND NOT drill AND label IS NOT 'false'"
        /* Other nodes get the time to show that the cause is a shared one. */
        " AND cause IS NULL AND abs(?1 - start_ms) > min(15 * interval_ms, 60000)"
        " AND " STORE_NOT_SILENCED
        " AND (action IS NULL OR ?2 AND action LIKE 'held%') ORDER BY alerts.id",
        SQL_INT(clock_wall_ms()), SQL_INT(again));
    while (sql_next(sql, row)) {
        struct suspect s = {sqlite3_column_int64(row, 0), sqlite3_column_int(row, 1)};
        snprintf(s.node, sizeof s.node, "%s", sql_text(row, 2));
        snprintf(s.address, sizeof s.address, "%s", sql_text(row, 3));
        snprintf(s.action, sizeof s.action, "%s", sql_text(row, 4));
        snprintf(s.reason, sizeof s.reason, "%s", sql_text(row, 5));
        APPEND(*suspects, count) = s;
    }
    return count;
}

bool task_drain(struct task *task, struct error *err)
{
    struct sql *sql = &task->store.sql;
    struct suspect *suspects = NULL;
    struct name_set ours = {0};
    /* A dry run counts what it would have drained, so it always goes through them all. */
    const bool again =
        clock_steady_ms() - task->last_ms > AGAIN_MS ||
        (task->settings->drain == DRAIN_DRY_RUN && list_suspects(sql, false, &suspects));
    const size_t count = list_suspects(sql, again, &suspects);
    task->last_ms = again ? clock_steady_ms() : task->last_ms;
    bool ok = !count || list_ours(&ours, err);
    for (const struct suspect *s = suspects;
         ok && s && s < suspects + count && !tasks_are_stopping(); s++) {
        const char *action = decide(task->settings, s, &ours, err);
        if ((ok = action != NULL) && strcmp(action, s->action) != 0) {
            log_line("%s, alert %lld: %s", s->node, (long long)s->alert, action);
            SQL_RUN(sql, "UPDATE alerts SET action = ? WHERE id = ?", SQL_TEXT(action),
                    SQL_INT(s->alert));
        }
    }
    name_set_free(&ours);
    free(suspects);
    return ok;
}
