/* Tells each channel of every alert that opens, gets worse or closes. How far a channel has been
 * told is in the database, so each change arrives at least once, and in order. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/log.h"
#include "trainer/store/views.h"
#include "trainer/tasks/tasks.h"
#include "trainer/util/alloc.h"
#include "trainer/util/json.h"
#include "trainer/util/subprocess.h"

enum { MOST_REFUSALS = 5, REPEAT_MS = 60000, LASTS_MS = 5 * REPEAT_MS };

typedef enum call_result notifier(const struct settings *settings, json_t *alerts,
                                  struct error *err);

static int64_t number_in(const json_t *alert, const char *key)
{
    return json_integer_value(json_object_get(alert, key));
}

static void add_time(json_t *to, const char *key, double seconds)
{
    char text[40];
    struct tm parts;
    const int64_t ms = (int64_t)(seconds * 1e3 + 0.5);
    strftime(text, sizeof text, "%FT%T", gmtime_r(&(time_t){ms / 1000}, &parts));
    json_object_set_new(to, key, json_sprintf("%s.%03dZ", text, (int)(ms % 1000)));
}

/* Alertmanager takes an alert that is not repeated for over. Prometheus has a label "job" already.
 */
static json_t *for_alertmanager(json_t *alert)
{
    static const char *const labels[] = {"node", "kind", "severity", "device", "blame"};
    json_t *end = json_object_get(alert, "end"), *job = json_object_get(alert, "job");
    json_t *out = json_pack("{s:{s:s, s:o}, s:{s:O}}", "labels", "alertname", "Picket", "alert_id",
                            json_sprintf("%lld", (long long)number_in(alert, "id")), "annotations",
                            "summary", json_object_get(alert, "message"));
    for (size_t i = 0; i < sizeof labels / sizeof *labels; i++)
        if (json_is_string(json_object_get(alert, labels[i])))
            json_object_set(json_object_get(out, "labels"), labels[i],
                            json_object_get(alert, labels[i]));
    if (json_is_true(json_object_get(alert, "drill")))
        json_object_set_new(json_object_get(out, "labels"), "drill", json_string("true"));
    if (json_is_string(json_object_get(alert, "remedy")))
        json_object_set(json_object_get(out, "annotations"), "description",
                        json_object_get(alert, "remedy"));
    if (json_is_string(job))
        json_object_set(json_object_get(out, "annotations"), "job_id", job);
    const double start = json_number_value(json_object_get(alert, "start"));
    const double lasts = (double)(clock_wall_ms() + LASTS_MS) / 1e3;
    add_time(out, "startsAt", start);
    add_time(out, "endsAt",
             json_is_number(end) ? json_number_value(end)
             : lasts > start     ? lasts
                                 : start);
    return out;
}

static enum call_result to_alertmanager(const struct settings *settings, json_t *alerts,
                                        struct error *err)
{
    json_t *list = json_array();
    for (size_t i = 0; i < json_array_size(alerts); i++)
        json_array_append_new(list, for_alertmanager(json_array_get(alerts, i)));
    char *body = must_exist(json_dumps(list, JSON_LINE)), *url;
    const char *base = settings->alertmanager;
    if (asprintf(&url, "%s%s", base,
                 strstr(base, "/api/v2/alerts")
                     ? ""
                     : &"/api/v2/alerts"[base[strlen(base) - 1] == '/']) < 0)
        url = NULL;
    const enum call_result outcome = http_post("Alertmanager", must_exist(url), body, err);
    json_decref(list);
    free(body);
    free(url);
    return outcome;
}

static enum call_result to_one(const struct settings *settings, json_t *alerts, bool webhook,
                               struct error *err)
{
    json_t *alert = json_array_get(alerts, 0);
    json_object_set_new(
        alert, "status",
        json_string(json_is_null(json_object_get(alert, "end")) ? "open" : "closed"));
    char *text = must_exist(json_dumps(alert, JSON_LINE));
    const size_t length = strlen(text);
    text = must_resize(text, length + 2, 1);
    memcpy(text + length, "\n", 2);
    const enum call_result outcome =
        webhook ? http_post("webhook", settings->webhook, text, err)
                : subprocess_run((const char *[]){settings->alert_command, NULL}, text, NULL, err);
    free(text);
    return outcome;
}

static enum call_result to_webhook(const struct settings *settings, json_t *alerts,
                                   struct error *err)
{
    return to_one(settings, alerts, true, err);
}

static enum call_result to_command(const struct settings *settings, json_t *alerts,
                                   struct error *err)
{
    return to_one(settings, alerts, false, err);
}

/* A channel that is new is not told of what closed before it. One alert that it keeps refusing is
 * given up, and counted, so that it does not hold back the rest. */
static bool tell(struct task *task, const char *channel, notifier *send, int at_a_time,
                 struct error *err)
{
    static _Thread_local unsigned refusals;
    struct sql *sql = &task->store.sql;
    if (!SQL_RUN(sql, "SELECT 1 FROM channels WHERE name = ?", SQL_TEXT(channel)))
        SQL_RUN(sql, "INSERT INTO channels SELECT ?, 0, changes, 0 FROM trainer",
                SQL_TEXT(channel));
    for (bool more = true; more && !tasks_are_stopping();) {
        const int64_t told =
            SQL_RUN(sql, "SELECT told FROM channels WHERE name = ?", SQL_TEXT(channel));
        int64_t newest = sql_run(sql, "SELECT changes FROM trainer", NULL);
        json_t *alerts = view_alerts_where(
            &task->store,
            "changed > ?3 AND changed <= ?4 AND " STORE_NOT_SILENCED
            " AND (cause IS NULL OR spoken AND end_ms NOT NULL) AND (end_ms IS NULL OR"
            " changed > (SELECT since FROM channels WHERE channels.name = ?2)) ORDER BY changed "
            "LIMIT ?5",
            SQL_VALUES(SQL_INT(clock_wall_ms()), SQL_TEXT(channel), SQL_INT(told), SQL_INT(newest),
                       SQL_INT(refusals ? 1 : at_a_time)),
            err);
        if (!alerts)
            return false;
        more = json_array_size(alerts) > 0;
        const enum call_result outcome = more ? send(task->settings, alerts, err) : CALL_DONE;
        newest = more ? number_in(json_array_get(alerts, json_array_size(alerts) - 1), "revision")
                      : newest;
        json_decref(alerts);
        if (outcome == CALL_UNREACHED || (outcome == CALL_REFUSED && ++refusals < MOST_REFUSALS))
            return false;
        if (outcome == CALL_REFUSED)
            log_line("warning: gave up telling the %s of an alert: %s", channel, err->cause);
        refusals = 0;
        if (newest > told)
            SQL_RUN(sql, "UPDATE channels SET told = ?, given_up = given_up + ? WHERE name = ?",
                    SQL_INT(newest), SQL_INT(outcome != CALL_DONE), SQL_TEXT(channel));
    }
    return true;
}

bool task_alertmanager(struct task *task, struct error *err)
{
    if (!tell(task, "alertmanager", to_alertmanager, 500, err))
        return false;
    if (clock_steady_ms() - task->last_ms < REPEAT_MS)
        return true;
    json_t *open =
        view_alerts_where(&task->store, "end_ms IS NULL AND cause IS NULL AND " STORE_NOT_SILENCED,
                          SQL_VALUES(SQL_INT(clock_wall_ms())), err);
    const bool ok =
        open && (!json_array_size(open) || to_alertmanager(task->settings, open, err) == CALL_DONE);
    json_decref(open);
    task->last_ms = ok ? clock_steady_ms() : task->last_ms;
    return ok;
}

bool task_webhook(struct task *task, struct error *err)
{
    return tell(task, "webhook", to_webhook, 1, err);
}

bool task_command(struct task *task, struct error *err)
{
    return tell(task, "command", to_command, 1, err);
}
