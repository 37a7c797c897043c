#include "trainer/store/summaries.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/catalogue.h"
#include "proto/wire.h"
#include "trainer/store/reports.h"
#include "trainer/util/alloc.h"

struct known_schema {
    int64_t id;
    size_t count;
    uint16_t places[WIRE_MAX_METRICS]; /* WIRE_MAX_METRICS for a metric that found no room */
};

#define AS_NAME(field, name) name "\0"

void summaries_open(struct summaries *feed, struct store *store)
{
    static const char gpu_names[] = GPU_SUMMARY(AS_NAME);
    *feed = (struct summaries){store};
    struct name_set *all = &feed->columns.node;
    name_set_add_run(&feed->columns.gpu, gpu_names, sizeof gpu_names - 1);
    sqlite3_stmt *row = sql_query(&store->sql, "SELECT id, metrics, names FROM schemas", NULL);
    while (sql_next(&store->sql, row)) {
        struct known_schema schema = {sqlite3_column_int64(row, 0),
                                      (size_t)sqlite3_column_int64(row, 1)};
        const char *name = sql_slice(row, 2).bytes;
        for (size_t i = 0; i < schema.count; i++, name = mrt_next_name(name)) {
            const size_t place =
                all->count < WIRE_MAX_METRICS ? name_set_add(all, name) : name_set_find(all, name);
            schema.places[i] = place == NAME_NOT_FOUND ? WIRE_MAX_METRICS : (uint16_t)place;
        }
        APPEND(feed->schemas, feed->schema_count) = schema;
    }
}

void summaries_close(struct summaries *feed)
{
    columns_free(&feed->columns);
    free(feed->schemas);
    *feed = (struct summaries){0};
}

bool summaries_are_outdated(const struct summaries *feed)
{
    return (size_t)store_count_schemas(&feed->store->sql) != feed->schema_count;
}

static float value_at(struct slice values, size_t index)
{
    float value = NAN;
    if ((index + 1) * sizeof value <= values.size)
        memcpy(&value, (const char *)values.bytes + index * sizeof value, sizeof value);
    return isfinite(value) ? value : NAN;
}

static const char *take_word(const char *at, char *word, size_t room)
{
    const size_t length = strcspn(at, " \n");
    snprintf(word, room, "%.*s", (int)length, at);
    return at + length + (at[length] == ' ');
}

/* An older or a newer agent may tell fewer or more values of each. */
static size_t read_gpus(const char *lines, struct slice blob, struct gpu_name *names, float *values)
{
    size_t count = 0;
    for (; strchr(lines, '\n') && count < FEED_MAX_GPUS; lines = strchr(lines, '\n') + 1) {
        struct gpu_name *name = &names[count++];
        lines = take_word(lines, name->label, sizeof name->label);
        lines = take_word(lines, name->address, sizeof name->address);
        lines = take_word(lines, name->uuid, sizeof name->uuid);
    }
    for (size_t gpu = 0; gpu < count; gpu++) {
        const size_t each = blob.size / sizeof(float) / count;
        for (size_t i = 0; i < GPU_SUMMARY_COUNT; i++)
            *values++ = i < each ? value_at(blob, gpu * each + i) : NAN;
    }
    return count;
}

#define SUMMARIES_WHERE                                                                            \
    "SELECT nodes.id, name, start_ms, end_ms, summaries.jobs, max_score, schema, mean, gpus,"      \
    " gpu_values FROM nodes CROSS JOIN summaries ON node = nodes.id"                               \
    " WHERE start_ms >= ?1 AND start_ms < ?2 AND drill <= ?4 AND "

void summaries_visit(struct summaries *feed, struct summary_range range, stretch_visitor *visit,
                     void *context)
{
    struct sql *sql = &feed->store->sql;
    float values[WIRE_MAX_METRICS + 1], gpu_values[FEED_MAX_GPUS * GPU_SUMMARY_COUNT];
    struct gpu_name names[FEED_MAX_GPUS];
    sqlite3_stmt *row =
        SQL_QUERY(sql,
                  range.node ? SUMMARIES_WHERE "nodes.id = ?3 ORDER BY start_ms"
                             : SUMMARIES_WHERE "interval_ms = ?3 ORDER BY nodes.id, start_ms",
                  SQL_INT(range.from_ms), SQL_INT(range.to_ms),
                  SQL_INT(range.node ? range.node : range.interval_ms), SQL_INT(range.drills));
    while (sql_next(sql, row)) {
        const struct known_schema *schema = feed->schemas, *end = schema + feed->schema_count;
        while (schema < end && schema->id != sqlite3_column_int64(row, 6))
            schema++;
        if (schema == end)
            continue;
        const struct slice means = sql_slice(row, 7);
        for (size_t i = 0; i < feed->columns.node.count; i++)
            values[i] = NAN;
        for (size_t i = 0; i < schema->count; i++)
            values[schema->places[i]] = value_at(means, i);
        const char *jobs = sql_text(row, 4);
        const bool scored = sqlite3_column_type(row, 5) != SQLITE_NULL;
        visit(context,
              &(struct stretch){
                  .id = (size_t)sqlite3_column_int64(row, 0),
                  .node = sql_text(row, 1),
                  .start_ms = sqlite3_column_int64(row, 2),
                  .end_ms = sqlite3_column_int64(row, 3),
                  .job = strchr(jobs, ',') ? "" : jobs,
                  .score = scored ? (float)sqlite3_column_double(row, 5) : NAN,
                  .values = values,
                  .gpus = read_gpus(sql_text(row, 8), sql_slice(row, 9), names, gpu_values),
                  .gpu_names = names,
                  .gpu_values = gpu_values,
              });
    }
}

int64_t summaries_last_start(struct sql *sql)
{
    return sql_run(
        sql, "SELECT max((SELECT max(start_ms) FROM summaries WHERE node = id)) FROM nodes", NULL);
}

int64_t summaries_first_start(struct sql *sql, int64_t from_ms)
{
    return SQL_RUN(sql,
                   "SELECT min((SELECT min(start_ms) FROM summaries"
                   " WHERE node = id AND start_ms >= ?)) FROM nodes",
                   SQL_INT(from_ms));
}

int64_t summaries_oldest_start(struct sql *sql, int64_t from_ms, int64_t otherwise_ms)
{
    return SQL_RUN(sql,
                   "SELECT coalesce(min(start_ms), ?2) FROM"
                   " (SELECT start_ms FROM summaries WHERE start_ms > ?1 ORDER BY rowid LIMIT 100)",
                   SQL_INT(from_ms), SQL_INT(otherwise_ms));
}

size_t summaries_most_gpus(struct sql *sql)
{
    return (size_t)sql_run(sql,
                           "SELECT max((SELECT length(gpus) - length(replace(gpus, char(10), ''))"
                           " FROM summaries WHERE node = id ORDER BY start_ms DESC)) FROM nodes",
                           NULL);
}

struct summary_extent summaries_extent(struct sql *sql, const char *hosts)
{
    struct summary_extent extent = {.period_ms = WIRE_SUMMARY_SAMPLES};
    sqlite3_stmt *row =
        SQL_QUERY(sql,
                  "SELECT count(*), coalesce(max(interval_ms), 1000),"
                  " min((SELECT min(start_ms) FROM summaries WHERE node = nodes.id))" FROM_HOSTS,
                  SQL_TEXT(hosts));
    while (sql_next(sql, row))
        extent = (struct summary_extent){sqlite3_column_int64(row, 0),
                                         WIRE_SUMMARY_SAMPLES * sqlite3_column_int64(row, 1),
                                         sqlite3_column_int64(row, 2)};
    return extent;
}
