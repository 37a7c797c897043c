#include "trainer/store/schema.h"

#define NUMBER_THE_CHANGE                                                                          \
    "UPDATE trainer SET changes = changes + 1;"                                                    \
    "UPDATE alerts SET changed = (SELECT changes FROM trainer) WHERE id = new.id;"

/* The database's version is the number of these that have run. Add one; never edit one that has
 * been released. Times are Unix milliseconds, and a model's ID is NULL for the built-in detector.
 */
const char *const schema_migrations[] = {
    "CREATE TABLE nodes ("
    "  id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, last_seen_ms INTEGER,"
    "  interval_ms INTEGER, state TEXT, score REAL, model INTEGER, kernel TEXT, problem TEXT,"
    "  stream INTEGER, twin_ms INTEGER," /* the newest report's; when an earlier one last spoke */
    "  grp TEXT NOT NULL DEFAULT '', reports INTEGER NOT NULL DEFAULT 0,"
    "  training_samples INTEGER NOT NULL DEFAULT 0);" /* in its present group and interval */
    "CREATE TABLE streams ("
    "  node INTEGER NOT NULL, stream INTEGER NOT NULL, sequence INTEGER NOT NULL,"
    "  dropped INTEGER NOT NULL, PRIMARY KEY (node, stream)) WITHOUT ROWID;"
    "CREATE TABLE schemas (id INTEGER PRIMARY KEY, metrics INTEGER NOT NULL, names BLOB NOT NULL);"
    "CREATE TABLE summaries ("
    "  node INTEGER NOT NULL, schema INTEGER NOT NULL, start_ms INTEGER NOT NULL,"
    "  end_ms INTEGER NOT NULL, samples INTEGER NOT NULL, max_score REAL,"
    "  mean BLOB NOT NULL, min BLOB NOT NULL, max BLOB NOT NULL);"
    "CREATE INDEX summaries_by_node ON summaries (node, start_ms);"
    "CREATE TABLE training ("
    "  id INTEGER PRIMARY KEY, node INTEGER NOT NULL, schema INTEGER NOT NULL,"
    "  interval_ms INTEGER NOT NULL, received_ms INTEGER NOT NULL, start_ms INTEGER NOT NULL,"
    "  samples INTEGER NOT NULL, grp TEXT NOT NULL, frame BLOB NOT NULL);"
    "CREATE INDEX training_by_node ON training (node, interval_ms, start_ms);"
    "CREATE TABLE alerts ("
    "  id INTEGER PRIMARY KEY AUTOINCREMENT, node INTEGER NOT NULL, stream INTEGER NOT NULL,"
    "  finding INTEGER NOT NULL, kind TEXT NOT NULL, severity TEXT NOT NULL,"
    "  start_ms INTEGER NOT NULL, end_ms INTEGER, score REAL, threshold REAL, model INTEGER,"
    "  kernel TEXT, metrics TEXT NOT NULL, message TEXT NOT NULL, schema INTEGER NOT NULL,"
    "  frame BLOB, device TEXT, blame TEXT, job TEXT, remedy TEXT, count INTEGER,"
    "  UNIQUE (node, stream, finding));"
    "CREATE TABLE models ("
    "  version INTEGER PRIMARY KEY, id INTEGER NOT NULL, published_ms INTEGER NOT NULL,"
    "  origin TEXT NOT NULL, samples INTEGER NOT NULL, metrics INTEGER NOT NULL,"
    "  interval_ms INTEGER NOT NULL, withdrawn INTEGER NOT NULL DEFAULT 0,"
    "  grp TEXT NOT NULL, part BLOB, signature BLOB);"
    "CREATE TABLE baselines ("
    "  version INTEGER NOT NULL, node TEXT NOT NULL, part BLOB, signature BLOB,"
    "  PRIMARY KEY (version, node));"
    "CREATE VIEW current_model AS"
    "  SELECT * FROM models WHERE version IN"
    "  (SELECT max(version) FROM models WHERE NOT withdrawn GROUP BY grp);",

    /* One row. `changes` numbers the changes of alerts; no node can be silent before `hearing_ms`.
     */
    "CREATE TABLE trainer (changes INTEGER NOT NULL, alive_ms INTEGER, hearing_ms INTEGER);"
    "INSERT INTO trainer SELECT coalesce(max(id), 0), NULL, NULL FROM alerts;"
    "ALTER TABLE nodes ADD silent INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE nodes ADD canary INTEGER;" /* of which model's version */
    "ALTER TABLE nodes ADD token INTEGER;"  /* a hash of the secret behind its token */
    "ALTER TABLE nodes ADD tls_key INTEGER;"
    "CREATE TABLE kept (node INTEGER PRIMARY KEY, memory BLOB, baseline BLOB);"
    "CREATE TABLE silences (node TEXT PRIMARY KEY, until_ms INTEGER NOT NULL, reason TEXT);"
    "ALTER TABLE streams ADD seen_ms INTEGER NOT NULL DEFAULT 0;"
    "UPDATE streams SET seen_ms = (SELECT last_seen_ms FROM nodes WHERE id = node);"
    "ALTER TABLE summaries ADD received_ms INTEGER;" /* NULL stands for end_ms */
    "ALTER TABLE models ADD stage TEXT;" /* 'draft' while it is written, 'canary' on trial */
    "ALTER TABLE models ADD note TEXT;"
    "CREATE INDEX models_by_group ON models (grp, version, withdrawn, stage, id);"
    "DROP VIEW current_model;"
    "CREATE VIEW current_model AS SELECT * FROM models WHERE version IN"
    "  (SELECT max(version) FROM models WHERE NOT withdrawn AND stage IS NULL GROUP BY grp);"
    /* The trainer's own alerts have stream 0, and a finding below 0. */
    "ALTER TABLE alerts ADD changed INTEGER;"
    "ALTER TABLE alerts ADD address TEXT;"    /* that last reported it, */
    "ALTER TABLE alerts ADD vouched INTEGER;" /* and whether with the node's own token */
    "ALTER TABLE alerts ADD action TEXT;"
    "ALTER TABLE alerts ADD label TEXT;"
    "UPDATE alerts SET changed = id;"
    "CREATE INDEX alerts_by_change ON alerts (changed);"
    "CREATE INDEX open_alerts ON alerts (node) WHERE end_ms IS NULL;"
    "CREATE INDEX alerts_by_node ON alerts (node, start_ms);"
    "CREATE INDEX alerts_by_end ON alerts (end_ms) WHERE end_ms NOT NULL;"
    "CREATE TRIGGER alert_opens AFTER INSERT ON alerts BEGIN " NUMBER_THE_CHANGE " END;"
    "CREATE TRIGGER alert_changes AFTER UPDATE OF severity, end_ms, changed ON alerts"
    "  WHEN (new.severity, new.end_ms IS NULL) != (old.severity, old.end_ms IS NULL)"
    "  OR new.changed IS NULL BEGIN " NUMBER_THE_CHANGE " END;"
    /* Each has been told of the changes up to `told`, and began at `since`. */
    "CREATE TABLE channels (name TEXT PRIMARY KEY, told INTEGER NOT NULL, since INTEGER NOT "
    "NULL,"
    "  given_up INTEGER NOT NULL DEFAULT 0);",

    "ALTER TABLE summaries ADD jobs TEXT;"
    "ALTER TABLE summaries ADD gpus TEXT;"
    "ALTER TABLE summaries ADD gpu_values BLOB;"
    "ALTER TABLE summaries ADD drill INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE nodes ADD jobs TEXT;" /* as its newest summary has them */
    /* An alert of a whole job, or of many, has node 0. */
    "ALTER TABLE alerts ADD drill INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE alerts ADD cause INTEGER;"  /* the alert that stands for this one, */
    "ALTER TABLE alerts ADD spoken INTEGER;" /* and whether a channel had heard of it by then */
    "ALTER TABLE alerts ADD held INTEGER NOT NULL DEFAULT 0;" /* open, by comparing the fleet */
    "ALTER TABLE alerts ADD cleared_ms INTEGER;"
    "CREATE INDEX alerts_by_cause ON alerts (cause) WHERE cause NOT NULL;"
    "CREATE TABLE forecast (made_ms INTEGER NOT NULL, result TEXT NOT NULL);", /* at most one row */
};
