#include "trainer/store/models.h"

#include "model_rt/file.h"
#include "model_rt/part.h"
#include "proto/host/clock.h"
#include "proto/host/log.h"
#include "trainer/alloc.h"
#include "trainer/frame.h"
#include "trainer/keys.h"
#include "trainer/metrics.h"

static void log_current(struct store *store, const char *group, const char *verb)
{
    sqlite3_stmt *row = SQL_QUERY(
        &store->sql, "SELECT id, version FROM current_model WHERE grp = ?", SQL_TEXT(group));
    while (sql_next(&store->sql, row)) {
        char id[MRT_ID_CHARS];
        mrt_format_id((uint64_t)sqlite3_column_int64(row, 0), id);
        log_line("%s model %s (version %d)%s%s in %s; agents take it with their next report", verb,
                 id, sqlite3_column_int(row, 1), *group ? " for group " : "", group, store->dir);
    }
}

static bool add_parts(struct sql *sql, const char *group, const struct mrt_file *file,
                      const char *origin, gnutls_privkey_t signer, struct fault *why)
{
    const struct mrt_model *model = &file->model;
    struct signature signature;
    if (!keys_sign(signer, file->shared.bytes, file->shared.size, &signature, why))
        return false;
    const int64_t version = SQL_RUN(
        sql, "INSERT INTO models VALUES (NULL, ?, ?, ?, ?, ?, ?, 0, ?, ?, ?) RETURNING version",
        SQL_INT(model->id), SQL_INT(clock_wall_ms()), SQL_TEXT(origin), SQL_INT(model->samples),
        SQL_INT(model->metrics), SQL_INT(model->interval_ms), SQL_TEXT(group),
        SQL_BLOB(file->shared.bytes, file->shared.size), SQL_BLOB(signature.bytes, signature.size));
    struct mrt_baseline baseline;
    for (struct mrt_span part = {0}; mrt_file_next(file, &part, &baseline);) {
        if (!keys_sign(signer, part.bytes, part.size, &signature, why))
            return false;
        SQL_RUN(sql, "INSERT OR IGNORE INTO baselines VALUES (?, ?, ?, ?)", SQL_INT(version),
                SQL_TEXT(baseline.node), SQL_BLOB(part.bytes, part.size),
                SQL_BLOB(signature.bytes, signature.size));
    }
    return true;
}

/* Agents would refuse such a model one by one; better to say so here. */
static bool suits_fleet(struct sql *sql, const struct mrt_model *model, struct fault *why)
{
    struct metrics sent = {0};
    sqlite3_stmt *row = sql_query(sql, "SELECT names FROM schemas", NULL);
    while (sql_next(sql, row))
        metrics_add_run(&sent, sql_slice(row, 0).bytes, sql_slice(row, 0).size);
    bool any = !sent.count;
    const char *name = model->names;
    for (size_t i = 0; i < model->metrics; i++, name = mrt_next_name(name))
        any |= metrics_find(&sent, name) != METRIC_NOT_FOUND;
    metrics_free(&sent);
    return any || FAIL(why, "train it on this fleet's samples",
                       "the model knows none of the metrics that this trainer's agents send");
}

bool store_publish(struct store *store, const char *group, struct blob bytes, const char *origin,
                   struct fault *why)
{
    struct mrt_file file;
    if (!mrt_file_read(&file, bytes.bytes, bytes.size, why) ||
        !suits_fleet(&store->sql, &file.model, why))
        return false;
    gnutls_privkey_t signer = keys_load_signer(store->dir, why);
    if (!signer)
        return false;
    sql_script(&store->sql, "BEGIN IMMEDIATE");
    if (!add_parts(&store->sql, group, &file, origin, signer, why))
        sql_fail(&store->sql, why);
    gnutls_privkey_deinit(signer);
    if (!sql_commit(&store->sql, why))
        return false;
    log_current(store, group, "published");
    return true;
}

bool store_rollback(struct store *store, const char *group, struct fault *why)
{
    struct sql *sql = &store->sql;
    sql_script(sql, "BEGIN IMMEDIATE");
    SQL_RUN(sql,
            "UPDATE models SET withdrawn = 1"
            " WHERE version = (SELECT version FROM current_model WHERE grp = ?)",
            SQL_TEXT(group));
    if (!store_current_model(store, group)) {
        fault_set(why, "publish another instead", "there is no earlier model to go back to");
        sql_fail(sql, why);
    }
    if (!sql_commit(sql, why))
        return false;
    log_current(store, group, "went back to");
    return true;
}

uint64_t store_current_model(struct store *store, const char *group)
{
    return (uint64_t)SQL_RUN(&store->sql, "SELECT id FROM current_model WHERE grp = ?",
                             SQL_TEXT(group));
}

struct blob store_trained_file(struct store *store, const char *group)
{
    struct blob file = {NULL, MRT_PART_HEADER_BYTES};
    sqlite3_stmt *row = SQL_QUERY(
        &store->sql,
        "WITH own AS (SELECT * FROM current_model WHERE origin = 'trained' AND grp = ?)"
        " SELECT part FROM own UNION ALL SELECT b.part FROM own JOIN baselines b USING (version)",
        SQL_TEXT(group));
    while (sql_next(&store->sql, row)) {
        const struct slice part = sql_slice(row, 0);
        file.bytes = must_resize(file.bytes, file.size + part.size, 1);
        if (part.size)
            memcpy(file.bytes + file.size, part.bytes, part.size);
        file.size += part.size;
    }
    file.size = file.bytes ? mrt_part_seal(&(struct mrt_cursor){.out = file.bytes, .at = file.size},
                                           MRT_PART_FILE)
                           : 0;
    return file;
}

struct blob store_model_for(struct store *store, const char *node)
{
    struct blob frame = {0};
    sqlite3_stmt *row =
        SQL_QUERY(&store->sql,
                  "SELECT m.part, m.signature, b.part, b.signature FROM current_model m"
                  " LEFT JOIN baselines b ON b.version = m.version AND b.node = ?1"
                  " WHERE m.grp = coalesce((SELECT grp FROM nodes WHERE name = ?1), '')",
                  SQL_TEXT(node));
    while (sql_next(&store->sql, row)) {
        const picket_SignedModel model = {sql_slice(row, 0), sql_slice(row, 1), sql_slice(row, 2),
                                          sql_slice(row, 3)};
        frame = frame_pack(picket_SignedModel_fields, &model);
    }
    return frame;
}
