#include "trainer/drill/score.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "proto/units.h"
#include "trainer/drill/json_member.h"
#include "trainer/util/table.h"

static bool is_sign(const struct drill *drill, const char *prefix, const char *name)
{
    char signs[400], wanted[200];
    snprintf(signs, sizeof signs, " %s ", drill->signs);
    snprintf(wanted, sizeof wanted, " %s%s ", prefix, name);
    return strstr(signs, wanted) != NULL;
}

/* Gives the metric that is right, or else the first. */
static bool explain_by_metrics(const struct drill *drill, json_t *metrics, struct text *out)
{
    for (size_t i = 0; i < json_array_size(metrics); i++) {
        const char *name;
        double observed, expected;
        if (json_unpack(json_array_get(metrics, i), "{ss sF sF}", "name", &name, "observed",
                        &observed, "expected", &expected) != 0)
            continue;
        const bool right = is_sign(drill, observed > expected ? "+" : "-", name);
        if (right || !out->length) {
            *out = text_in(out->chars, out->room);
            describe_cause(out, name, unit_of_name(name), (float)observed, (float)expected);
        }
        if (right)
            return true;
    }
    return false;
}

static void take(struct score *score, const json_t *finding, int64_t delay_ms)
{
    const char *device = text_of(finding, "device");
    struct text out = TEXT_IN(score->explanation);
    score->delay_ms = score->found && score->delay_ms < delay_ms ? score->delay_ms : delay_ms;
    score->found = true;
    snprintf(score->kind, sizeof score->kind, "%s", text_of(finding, "kind"));
    snprintf(score->severity, sizeof score->severity, "%s", text_of(finding, "severity"));
    snprintf(score->process, sizeof score->process, "%s",
             text_of(json_object_get(finding, "process"), "name"));
    if (strcmp(score->kind, "anomaly") == 0) {
        score->explained =
            explain_by_metrics(score->drill, json_object_get(finding, "metrics"), &out);
        return;
    }
    device = *device ? device : text_of(finding, "node");
    score->explained = is_sign(score->drill, "", device);
    text_add(&out, "%s: %s", device, text_of(finding, "message"));
}

/* A notice reaches no operator, so it is no false alert, and catches no fault of the node. Of
 * several anomalies, one that explains the fault is kept. */
static bool answers(const struct score *score, const json_t *finding)
{
    const bool notice = strcmp(text_of(finding, "severity"), "notice") == 0;
    if (score->control)
        return !notice;
    char unused[sizeof score->explanation];
    struct text out = TEXT_IN(unused);
    const char *kind = text_of(finding, "kind");
    return strcmp(kind, score->drill->kind) == 0 &&
           (!notice || score->drill->traits & ONLY_DEMAND) &&
           (!score->explained || strcmp(kind, "anomaly") != 0 ||
            explain_by_metrics(score->drill, json_object_get(finding, "metrics"), &out));
}

/* An anomaly's explanation changes as it gets worse. The last one counts, as it would be the one
 * that the operator reads. */
void score_findings(struct score *score, const json_t *findings, int64_t since_ms)
{
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        const int64_t start_ms =
            llround(1e3 * json_number_value(json_object_get(finding, "start")));
        if (start_ms >= since_ms && answers(score, finding))
            take(score, finding, start_ms - since_ms);
    }
}

json_t *score_row(const struct score *score, const char *round)
{
    static const char *const outcomes[2][2] = {{"missed", "caught"}, {"quiet", "false alert"}};
    const bool found = score->found;
    return json_pack(
        "{ss ss ss ss so? so? ss? ss? ss? ss?}", "drill", round, "fault", score->drill->name,
        "type", score->drill->stage ? "staged" : "real", "outcome", outcomes[score->control][found],
        "delay", found ? json_real((double)score->delay_ms / 1e3) : NULL, "explained",
        found && !score->control ? json_boolean(score->explained) : NULL, "finding",
        found ? score->kind : NULL, "severity", found ? score->severity : NULL, "process",
        *score->process ? score->process : NULL, "explanation", found ? score->explanation : NULL);
}

static void print_total(const json_t *rows, const char *type, const char *where)
{
    size_t count = 0, caught = 0, explained = 0, notices = 0, quiet = 0, alerts = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (strcmp(text_of(row, "type"), type) != 0)
            continue;
        count++;
        caught += strcmp(text_of(row, "outcome"), "caught") == 0;
        notices += strcmp(text_of(row, "severity"), "notice") == 0;
        quiet += strcmp(text_of(row, "outcome"), "quiet") == 0;
        alerts += strcmp(text_of(row, "outcome"), "false alert") == 0;
        explained += json_is_true(json_object_get(row, "explained"));
    }
    if (quiet + alerts)
        printf("With no fault %s: %zu of %zu quiet.\n", where, quiet, count);
    else if (count)
        printf("Faults %s: %zu of %zu caught, %zu of them as notices, and %zu explained.\n", where,
               caught, count, notices, explained);
}

void score_print(const json_t *rows, bool json)
{
    static const struct column columns[] = {{"drill"},       {"type"},    {"outcome"},  {"delay"},
                                            {"explained"},   {"finding"}, {"severity"}, {"process"},
                                            {"explanation"}, {0}};
    json_t *shown = json_deep_copy(rows);
    for (size_t i = 0; !json && i < json_array_size(shown); i++) {
        json_t *row = json_array_get(shown, i);
        if (json_is_false(json_object_get(row, "explained")))
            json_object_set_new(row, "explained", json_string("no"));
        if (json_is_real(json_object_get(row, "delay")))
            json_object_set_new(
                row, "delay",
                json_sprintf("%.1f s", json_real_value(json_object_get(row, "delay"))));
        if (strchr(text_of(row, "drill"), '+'))
            json_object_set_new(
                row, "drill",
                json_sprintf("%s in %s", text_of(row, "fault"), text_of(row, "drill")));
    }
    table_or_lines(shown, columns, json, "no drill was finished");
    json_decref(shown);
    if (json || !json_array_size(rows))
        return;
    putchar('\n');
    print_total(rows, "real", "on this node");
    print_total(rows, "staged", "staged on a fake node");
}
