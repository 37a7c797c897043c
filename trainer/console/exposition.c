#include "trainer/console/exposition.h"

#include <stdio.h>

#include "common/text.h"
#include "trainer/http/answer.h"
#include "trainer/util/alloc.h"

/* A query's first column is the value, and the others are labels. */
static const struct family {
    const char *name, *help, *query;
} families[] = {
    {"nodes", "Nodes in each state.",
     "SELECT (SELECT count(*) FROM nodes WHERE " STORE_STATE " = column1), column1 AS state"
     " FROM (VALUES ('warming'), ('ok'), ('suspect'), ('faulty'), ('silent'))"},
    {"fleet_node_state", "1 for each node's state.",
     "SELECT 1, name AS node, " STORE_STATE " AS state FROM nodes"},
    {"fleet_node_score", "Each node's newest score.",
     "SELECT score, name AS node FROM nodes WHERE NOT silent"},
    {"nodes_silenced", "Nodes under maintenance.", "SELECT count(*) FROM silences"},
    {"alerts_open", "Open alerts.",
     "SELECT (SELECT count(*) FROM alerts WHERE end_ms IS NULL AND severity = column1), column1 AS "
     "severity"
     " FROM (VALUES ('warning'), ('critical'))"},
    {"drains", "Open alerts, by what became of their drain.",
     "SELECT count(*), action FROM alerts WHERE end_ms IS NULL AND action NOT NULL GROUP BY "
     "action"},
    {"model_version", "Each group's current model.",
     "SELECT version, grp AS 'group' FROM current_model"},
    {"model_on_trial_version", "A model that its canaries run.",
     "SELECT version, grp AS 'group' FROM models WHERE stage = 'canary' AND NOT withdrawn"},
    {"agents_dropped_reports", "Reports that agents' spools gave up.",
     "SELECT total(dropped) FROM streams"},
    {"notifications_waiting", "Changes of alerts that a channel is still to be told.",
     "SELECT (SELECT count(*) FROM alerts WHERE changed > told), name AS channel FROM channels"},
    {"notifications_given_up", "Those that it kept refusing.",
     "SELECT given_up, name AS channel FROM channels"},
    {"store_bytes", "The size of the database.",
     "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"},
};

static void add_head(FILE *out, const char *name, const char *type, const char *help)
{
    fprintf(out, "# HELP picket_%s %s\n# TYPE picket_%s %s\n", name, help, name, type);
}

static void add_family(FILE *out, struct sql *sql, const struct family *family)
{
    add_head(out, family->name, "gauge", family->help);
    for (sqlite3_stmt *row = sql_query(sql, family->query, NULL); sql_next(sql, row);) {
        char labels[1024];
        struct text text = TEXT_IN(labels);
        for (int i = 1; i < sqlite3_column_count(row); i++) {
            text_add(&text, "%s%s=", i > 1 ? "," : "{", sqlite3_column_name(row, i));
            text_add_label(&text, sql_text(row, i));
        }
        if (sqlite3_column_type(row, 0) != SQLITE_NULL)
            fprintf(out, "picket_%s%s%s %.15g\n", family->name, labels, text.length ? "}" : "",
                    sqlite3_column_double(row, 0));
    }
}

static void add_count(FILE *out, const char *name, const char *type, const char *help,
                      uint64_t count)
{
    add_head(out, name, type, help);
    fprintf(out, "picket_%s %llu\n", name, (unsigned long long)count);
}

bool exposition_write(struct store *store, struct blob *text, struct error *err)
{
    char *chars;
    FILE *out = must_exist(open_memstream(&chars, &text->size));
    for (size_t i = 0; i < sizeof families / sizeof *families; i++)
        add_family(out, &store->sql, &families[i]);
    add_count(out, "reports_total", "counter", "Reports that were acknowledged.", traffic.reports);
    add_count(out, "refusals_total", "counter", "Requests that were refused.", traffic.refusals);
    add_count(out, "connections", "gauge", "Open connections.", traffic.connections);
    fclose(out);
    text->bytes = must_exist(chars);
    return sql_check(&store->sql, err);
}
