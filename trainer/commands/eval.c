#include <dirent.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/files.h"
#include "trainer/commands/commands.h"
#include "trainer/import/layout.h"
#include "trainer/import/numbers.h"
#include "trainer/import/times.h"
#include "trainer/util/alloc.h"

#include "trainer/replay/judge.h"

/* One node's labels, and then its scores. */
struct reader {
    struct layout layout;
    struct time_reader times;
    size_t columns[2];
    size_t severity_column; /* or NO_COLUMN */
    struct judged_row *rows;
    size_t count;
};

static int by_time(const void *a, const void *b)
{
    const int64_t x = ((const struct judged_row *)a)->time_ms,
                  y = ((const struct judged_row *)b)->time_ms;
    return (x > y) - (x < y);
}

/* NaN for an empty cell. */
static bool read_cells(struct reader *reader, const struct row *row, int64_t *time_ms,
                       double *values, size_t count, struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        const char *cell = row_cell(row, reader->columns[i]);
        values[i] = NAN;
        if (!number_is_missing(cell) && !number_parse(cell, '.', &values[i]) &&
            !number_parse(cell, ',', &values[i]))
            return FAIL(err, "write a plain number", "\"%.40s\" is not a number", cell);
    }
    return time_read(&reader->times, row_cell(row, reader->layout.time_column), time_ms, err);
}

static enum visit take_label(void *context, const struct row *row, struct error *err)
{
    struct reader *reader = context;
    int64_t time_ms;
    double label;
    if (row->line <= reader->layout.header_line)
        return VISIT_ON;
    if (!read_cells(reader, row, &time_ms, &label, 1, err))
        return VISIT_FAILED;
    if (label != 1 && label != 0 && label != -1) {
        error_set(err, "write 1 for anomalous, 0 for healthy or -1 for not scored",
                  "the label is none of the three");
        return VISIT_FAILED;
    }
    APPEND(reader->rows, reader->count) = (struct judged_row){time_ms, (int)label, -INFINITY};
    return VISIT_ON;
}

static enum visit take_score(void *context, const struct row *row, struct error *err)
{
    struct reader *reader = context;
    struct judged_row key;
    double values[2];
    if (row->line <= reader->layout.header_line || !reader->count)
        return VISIT_ON;
    if (!read_cells(reader, row, &key.time_ms, values, 2, err))
        return VISIT_FAILED;
    struct judged_row *found = bsearch(&key, reader->rows, reader->count, sizeof key, by_time);
    if (found) {
        found->score = isnan(values[0]) ? -INFINITY : values[0];
        found->alert = values[1] == 1;
        found->notice = strcasecmp(row_cell(row, reader->severity_column), "notice") == 0;
    }
    return VISIT_ON;
}

/* `names` ends with null. */
static bool read_file(struct reader *reader, const char *path, const char *const *names,
                      row_visitor *visit, struct error *err)
{
    bool ok = layout_find(&reader->layout, path, err);
    const struct row header = {reader->layout.names, reader->layout.columns};
    for (size_t i = 0; ok && names[i]; i++) {
        reader->columns[i] = layout_find_column(&header, (const char *const[]){names[i], NULL});
        ok = reader->columns[i] != NO_COLUMN ||
             FAIL(err, "give the labels first, then the folder that `picket replay` wrote",
                  "%.300s has no column %s", path, names[i]);
    }
    reader->severity_column = layout_find_column(&header, (const char *const[]){"severity", NULL});
    reader->times = (struct time_reader){0};
    ok = ok && cells_read(path, reader->layout.delimiter, visit, reader, err);
    layout_free(&reader->layout);
    return ok;
}

static bool judge_file(struct tally *tally, const char *labels, const char *scores,
                       struct error *err)
{
    struct reader reader = {0};
    bool ok = read_file(&reader, labels, (const char *const[]){"label", NULL}, take_label, err);
    if (ok && reader.count) {
        size_t distinct = 1;
        qsort(reader.rows, reader.count, sizeof *reader.rows, by_time);
        for (size_t i = 1; i < reader.count; i++) {
            distinct += reader.rows[i].time_ms != reader.rows[distinct - 1].time_ms;
            reader.rows[distinct - 1] = reader.rows[i];
        }
        reader.count = distinct;
    }
    ok = ok &&
         read_file(&reader, scores, (const char *const[]){"score", "alert", NULL}, take_score, err);
    if (ok)
        judge_node(tally, reader.rows, reader.count);
    free(reader.rows);
    return ok;
}

static int is_csv(const struct dirent *entry)
{
    const char *dot = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && dot && strcasecmp(dot, ".csv") == 0;
}

static bool judge_folder(struct tally *tally, const char *labels, const char *scores,
                         bool for_operator, struct error *err)
{
    const struct path inner = path_join(labels, "test_labels");
    labels = access(inner.text, F_OK) == 0 ? inner.text : labels;
    struct dirent **entries;
    const int count = scandir(labels, &entries, is_csv, alphasort);
    if (count < 0)
        return FAIL_FILE(err, "read the folder", labels);
    bool ok = true;
    for (int i = 0; i < count; i++) {
        ok = ok && judge_file(tally, path_join(labels, entries[i]->d_name).text,
                              path_join(scores, entries[i]->d_name).text, err);
        free(entries[i]);
    }
    free(entries);
    return ok && ((for_operator ? tally->healthy_days > 0 : tally->ranked_nodes) ||
                  FAIL(err, "give a folder of NODE.csv files with timestamp,label",
                       "%.300s has no %s label", labels, for_operator ? "healthy" : "anomalous"));
}

static int run(struct call *call)
{
    bool json = false, for_operator = false;
    struct option options[] = {
        {"operator", OPTION_SWITCH, &for_operator, NULL, "judge what would reach an operator"},
        {"json", OPTION_SWITCH, &json, NULL, "print one JSON object"},
        {0},
    };
    cli_parse(call, options, 2, 2);
    struct tally tally = {0};
    struct figure figures[JUDGE_FIGURES];
    struct error err;
    const bool ok = judge_folder(&tally, call->args[0], call->args[1], for_operator, &err);
    const size_t count = !ok            ? 0
                         : for_operator ? judge_for_operator(&tally, figures)
                                        : judge_figures(&tally, figures);
    for (size_t i = 0; i < count; i++) {
        if (json)
            printf("%c\"%s\":%.15g", i ? ',' : '{', figures[i].name, figures[i].value);
        else
            printf("%s%s %.3f", i ? "  " : "", figures[i].name, figures[i].value);
    }
    free(tally.delays);
    if (!ok)
        return log_error(&err);
    puts(json ? "}" : "");
    return EXIT_SUCCESS;
}

const struct command command_eval = {
    "eval", "LABELS OUT [--operator] [--json]", "Judge a replay against labels",
    "LABELS is a folder of NODE.csv files with timestamp,label (1 anomalous, 0 healthy, -1 not\n"
    "scored), or one that holds such a folder as test_labels. Nothing is point-adjusted.\n\n"
    "  auc_pr        average precision, mean over the nodes that have anomalies\n"
    "  best_f1       point-wise F1 at each node's best threshold in hindsight\n"
    "  recall        share of anomalous intervals with an alert inside them\n"
    "  precision     share of alerting samples that are anomalous\n"
    "  alert_f1      the harmonic mean of those two\n"
    "  false_alerts  alerts that touch no anomaly, per 10,000 healthy samples\n"
    "  delay         median samples from an interval's start to its first alert\n\n"
    "With --operator a notice is no alert, and the figures are:\n\n"
    "  caught              share of anomalous intervals in which an alert opens; -1 without any\n"
    "  false_alerts_a_day  alerts that open on a healthy sample, per node-day\n"
    "  alerting            share of healthy samples under an alert\n"
    "  noticing            the same, with notices",
    run};
