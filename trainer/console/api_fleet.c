/* The routes of nodes and jobs. */
#include <stdlib.h>

#include "common/clock.h"
#include "trainer/alerts/operator_actions.h"
#include "trainer/console/request.h"

/* ?2 is a host list's names, ?3 the text that it came from, and ?4 a state. */
#define SEARCHED                                                                                   \
    " WHERE (?2 IS NULL OR name IN (SELECT value FROM json_each(?2)) OR instr(name, ?3)"           \
    " OR instr(',' || jobs || ',', ',' || ?3 || ',')) AND (?4 IS NULL OR " STORE_STATE " = ?4)"    \
    " ORDER BY name"

#define JOBS_VIEW                                                                                  \
    "SELECT job, count(DISTINCT node) AS nodes, min(start_ms) AS 'start:time',"                    \
    " iif(min(end_ms NOT NULL), max(end_ms), NULL) AS 'end:time', (SELECT count(*) FROM alerts a " \
    "INDEXED BY open_alerts"                                                                       \
    " WHERE a.end_ms IS NULL AND instr(',' || a.job || ',', ',' || runs.job || ',')) AS alerts "   \
    "FROM runs"

json_t *get_status(struct request *r)
{
    json_t *status = json_pack("{s:s, s:o, s:b, s:o}", "version", PICKET_VERSION, "time",
                               json_time(clock_wall_ms()), "may_change", r->may_change, "notice",
                               json_text(r->settings->notice));
    status = request_attach(
        r, status, "states",
        "SELECT " STORE_STATE " AS state, count(*) AS nodes FROM nodes GROUP BY 1", NULL);
    return request_attach(
        r, status, "alerts",
        "SELECT severity, count(*) AS open, count(acknowledged_ms) AS acknowledged"
        " FROM alerts INDEXED BY open_alerts WHERE end_ms IS NULL AND cause IS NULL GROUP BY 1",
        NULL);
}

static json_t *search(struct request *r, const char *query)
{
    char *hosts = request_hosts(r, "q");
    json_t *page = request_page(
        r, query,
        SQL_VALUES(SQL_INT(clock_wall_ms()), SQL_TEXT(hosts), SQL_TEXT(request_text(r, "q")),
                   SQL_TEXT(request_choice(r, "state", "any ok warming suspect faulty silent"))));
    free(hosts);
    return page;
}

json_t *get_fleet(struct request *r)
{
    return search(r,
                  "SELECT name AS node, " STORE_STATE " AS state, jobs AS job, " VIEW_PATTERN
                  " AS pattern, NOT " STORE_NOT_SILENCED " AS 'silenced:bool' FROM nodes" SEARCHED);
}

json_t *get_nodes(struct request *r)
{
    return search(r, VIEW_NODES SEARCHED);
}

json_t *get_node(struct request *r)
{
    return request_row(r, "node", VIEW_NODES " WHERE name = ?2",
                       SQL_VALUES(SQL_INT(clock_wall_ms()), SQL_TEXT(r->name)));
}

json_t *get_jobs(struct request *r)
{
    return request_page(r,
                        JOBS_VIEW " WHERE job IN (SELECT job FROM runs WHERE end_ms IS NULL OR ?1)"
                                  " GROUP BY job ORDER BY alerts DESC, min(start_ms) DESC, job",
                        SQL_VALUES(SQL_INT(request_choice(r, "state", "running all") != NULL)));
}

json_t *get_job(struct request *r)
{
    const struct sql_value *job = SQL_VALUES(SQL_TEXT(r->name));
    return request_attach(r, request_row(r, "job", JOBS_VIEW " WHERE job = ? GROUP BY job", job),
                          "members",
                          "SELECT name AS node, " STORE_STATE " AS state FROM nodes"
                          " WHERE id IN (SELECT node FROM runs WHERE job = ?) ORDER BY name",
                          job);
}

json_t *post_silence(struct request *r)
{
    const char *reason = request_member_text(r, "reason", "");
    struct silence silence = {request_member_text(r, "nodes", NULL), *reason ? reason : NULL,
                              (int64_t)(1e3 * request_member_number(r, "seconds", 3650 * 86400.0))};
    return request_changed(r, request_stands(r) && store_silence(r->store, &silence, &r->err));
}
