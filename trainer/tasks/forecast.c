/* Keeps a forecast in the store, for the console: a new one four times a horizon. While failures
 * are too few to try, it looks each minute. */
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/clock.h"
#include "trainer/forecast/forecast.h"
#include "trainer/tasks/tasks.h"
#include "trainer/util/alloc.h"
#include "trainer/util/json.h"

enum { KEPT_ROWS = 200, LOOK_MS = 60000 };

bool task_forecast(struct task *task, struct error *err)
{
    struct sql *sql = &task->store.sql;
    const int64_t horizon_ms = task->settings->forecast_horizon_ms, now_ms = clock_wall_ms();
    if (task->last_ms && clock_steady_ms() - task->last_ms < LOOK_MS)
        return true;
    task->last_ms = clock_steady_ms();
    if (SQL_RUN(sql,
                "SELECT 1 FROM forecast WHERE ?1 - made_ms BETWEEN 0 AND ?2 / 4"
                " AND result ->> 'horizon' = ?2 / 1e3 AND result ->> 'tested_to' NOT NULL",
                SQL_INT(now_ms), SQL_INT(horizon_ms)))
        return true;
    setpriority(PRIO_PROCESS, (id_t)gettid(), 19);
    json_t *result =
        forecast_from_store(&task->store, (struct forecast_wish){horizon_ms, .top = KEPT_ROWS},
                            tasks_are_stopping, err);
    if (!result)
        return false;
    char *text = must_exist(json_dumps(result, JSON_LINE));
    SQL_RUN(sql, "REPLACE INTO forecast (rowid, made_ms, result) VALUES (1, ?, ?)", SQL_INT(now_ms),
            SQL_TEXT(text));
    free(text);
    json_decref(result);
    return true;
}
