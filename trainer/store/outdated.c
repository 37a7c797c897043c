#include "trainer/store/outdated.h"

#include <math.h>
#include <stdlib.h>

#include "common/log.h"
#include "model_rt/format/model.h"
#include "model_rt/format/part.h"
#include "proto/wire.h"
#include "trainer/util/alloc.h"
#include "trainer/util/name_set.h"

/* Of the group ?1: its current model, and its newest whatever became of that. */
#define FROM_CURRENT_AND_NEWEST                                                                    \
    " FROM models WHERE version IN (SELECT version FROM current_model WHERE grp = ?1"              \
    " UNION SELECT max(version) FROM models WHERE grp = ?1 AND stage IS NOT 'draft')"

/* Sets `first` for each metric that the group has had no reading of before this summary. */
static bool find_first_readings(struct sql *sql, const picket_Report *report, size_t metrics,
                                bool *first)
{
    uint8_t flags[WIRE_MAX_METRICS] = {0};
    sqlite3_stmt *row =
        SQL_QUERY(sql, "SELECT flags FROM metrics_read WHERE (grp, schema) = (?, ?)",
                  SQL_TEXT(report->group), SQL_INT(report->schema));
    while (sql_next(sql, row))
        if (sql_slice(row, 0).size == metrics)
            memcpy(flags, sql_slice(row, 0).bytes, metrics);
    bool any = false;
    for (size_t i = 0; i < metrics; i++) {
        float mean;
        memcpy(&mean, (const uint8_t *)report->summary.mean.bytes + i * sizeof mean, sizeof mean);
        first[i] = !flags[i] && !isnan(mean);
        flags[i] |= first[i];
        any |= first[i];
    }
    if (any)
        SQL_RUN(sql, "REPLACE INTO metrics_read VALUES (?, ?, ?)", SQL_TEXT(report->group),
                SQL_INT(report->schema), SQL_BLOB(flags, metrics));
    return any;
}

/* The first of the `wanted` names that the model lacks, or null. */
static const char *find_lacking(struct slice part, const char *name, const bool *wanted,
                                size_t metrics)
{
    struct mrt_model model;
    struct name_set known = {0};
    const char *lacking = NULL;
    void *aligned = memcpy(must_alloc(part.size, 1), part.bytes, part.size);
    if (mrt_model_read(&model, aligned, part.size, &(struct error){0})) {
        name_set_add_run(&known, model.names, model.names_bytes);
        for (size_t i = 0; !lacking && i < metrics; i++, name = mrt_next_name(name))
            if (wanted[i] && name_set_find(&known, name) == NAME_NOT_FOUND)
                lacking = name;
    }
    name_set_free(&known);
    free(aligned);
    return lacking;
}

bool outdated_note_metrics(struct sql *sql, const picket_Report *report, size_t metrics)
{
    bool first[WIRE_MAX_METRICS], lacked = false, news = false;
    if (!find_first_readings(sql, report, metrics, first))
        return false;
    sqlite3_stmt *row = SQL_QUERY(sql,
                                  "SELECT version, part, (SELECT names FROM schemas WHERE id = "
                                  "?2), lacks IS NULL" FROM_CURRENT_AND_NEWEST " AND length(part)",
                                  SQL_TEXT(report->group), SQL_INT(report->schema));
    while (sql_next(sql, row)) {
        const int64_t version = sqlite3_column_int64(row, 0);
        const char *name = find_lacking(sql_slice(row, 1), sql_slice(row, 2).bytes, first, metrics);
        lacked |= name != NULL;
        if (!name || !sqlite3_column_int(row, 3))
            continue;
        news = true;
        log_line("model version %lld lacks %s, which %s now sends", (long long)version, name,
                 report->node);
        SQL_RUN(sql, "UPDATE models SET lacks = ? WHERE version = ?", SQL_TEXT(name),
                SQL_INT(version));
    }
    if (news)
        SQL_RUN(sql, "UPDATE nodes SET new_samples = 0 WHERE grp = ?", SQL_TEXT(report->group));
    return lacked;
}

bool group_is_outdated(struct sql *sql, const char *group)
{
    return SQL_RUN(sql, "SELECT min(format < ?2 OR lacks NOT NULL)" FROM_CURRENT_AND_NEWEST,
                   SQL_TEXT(group), SQL_INT(MRT_FORMAT_VERSION));
}
