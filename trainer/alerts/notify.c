#include "trainer/alerts/notify.h"

#include "common/log.h"
#include "trainer/alerts/batch.h"
#include "trainer/util/shutdown.h"

enum { MOST_REFUSALS = 5 };

/* clang-format off */

/* At the time ?1, for the channel ?2, the first ?5 of the changes after ?3 and up to ?4. Of a
 * grouped alert there is only its end to tell, and only if its opening may have been told. A
 * channel that is new is not told of what closed before it. */
static const char untold[] =
    "changed > ?3 AND changed <= ?4 AND " ALERT_IS_NO_NOTICE " AND " NODE_NOT_SILENCED
    " AND (" ALERT_IS_ALONE " OR spoken AND " ALERT_IS_CLOSED ")"
    " AND (" ALERT_IS_OPEN " OR changed > (SELECT since FROM channels WHERE channels.name = ?2))"
    " ORDER BY changed LIMIT ?5";

static const char standing[] =
    ALERT_IS_OPEN " AND " ALERT_IS_ALONE " AND " ALERT_IS_NO_NOTICE " AND " NODE_NOT_SILENCED;

/* clang-format on */

/* One alert that the channel keeps refusing is given up, and counted, so that it does not hold back
 * the rest. Returns whether to go on with the next. */
static bool send_some(struct channel *channel, struct sql *sql, json_t *alerts, struct error *err)
{
    const char *name = channel->notifier->name;
    const enum call_result result = channel->notifier->send(channel->target, alerts, err);
    if (result == CALL_UNREACHED || (result == CALL_REFUSED && ++channel->refusals < MOST_REFUSALS))
        return false;
    if (result == CALL_REFUSED)
        log_line("warning: gave up telling the %s of an alert: %s", name, err->cause);
    channel->refusals = 0;
    const json_t *last = json_array_get(alerts, json_array_size(alerts) - 1);
    SQL_RUN(sql, "UPDATE channels SET told = ?, given_up = given_up + ? WHERE name = ?",
            SQL_INT(json_integer_value(json_object_get(last, "revision"))),
            SQL_INT(result == CALL_REFUSED), SQL_TEXT(name));
    return true;
}

static bool tell_changes(struct channel *channel, struct store *store, int64_t now_ms,
                         struct error *err)
{
    struct sql *sql = &store->sql;
    const char *name = channel->notifier->name;
    if (!SQL_RUN(sql, "SELECT 1 FROM channels WHERE name = ?", SQL_TEXT(name)))
        SQL_RUN(sql, "INSERT INTO channels SELECT ?, 0, changes, 0 FROM trainer", SQL_TEXT(name));
    while (!shutdown_requested() && !sql->failed) {
        const int64_t told =
            SQL_RUN(sql, "SELECT told FROM channels WHERE name = ?", SQL_TEXT(name));
        const int64_t newest = alerts_changes(sql);
        if (newest <= told)
            break;
        const int at_a_time = channel->refusals ? 1 : channel->notifier->at_a_time;
        json_t *alerts =
            view_alerts_where(store, untold,
                              SQL_VALUES(SQL_INT(now_ms), SQL_TEXT(name), SQL_INT(told),
                                         SQL_INT(newest), SQL_INT(at_a_time)),
                              err);
        const bool any = json_array_size(alerts) > 0;
        const bool ok = alerts && (!any || send_some(channel, sql, alerts, err));
        json_decref(alerts);
        if (!ok)
            return false;
        if (!any) {
            channel->refusals = 0;
            SQL_RUN(sql, "UPDATE channels SET told = ? WHERE name = ?", SQL_INT(newest),
                    SQL_TEXT(name));
        }
    }
    return true;
}

static bool repeat_standing(struct channel *channel, struct store *store, struct instant now,
                            struct error *err)
{
    const struct notifier *notifier = channel->notifier;
    if (!notifier->repeat_ms ||
        (channel->repeated_ms && now.steady_ms - channel->repeated_ms < notifier->repeat_ms))
        return true;
    json_t *alerts = view_alerts_where(store, standing, SQL_VALUES(SQL_INT(now.wall_ms)), err);
    const bool ok = alerts && (!json_array_size(alerts) ||
                               notifier->send(channel->target, alerts, err) == CALL_DONE);
    json_decref(alerts);
    if (ok)
        channel->repeated_ms = now.steady_ms;
    return ok;
}

bool alerts_notify(struct channel *channel, struct store *store, struct instant now,
                   struct error *err)
{
    return tell_changes(channel, store, now.wall_ms, err) &&
           repeat_standing(channel, store, now, err);
}
