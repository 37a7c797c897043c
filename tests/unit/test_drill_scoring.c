#include "tests/support/unit.h"

#include "proto/catalogue.h"
#include "trainer/drill/score.h"

static struct score judge(const char *kind, double start, const char *metric, double observed)
{
    struct score score = {&drills[0]};
    json_t *findings = json_pack("[{ss sf s[{ss sf sf}]}]", "kind", kind, "start", start, "metrics",
                                 "name", metric, "observed", observed, "expected", 0.5);
    score_findings(&score, findings, 10000);
    json_decref(findings);
    return score;
}

TEST(an_explanation_needs_the_right_metric_and_direction)
{
    const struct score right = judge("anomaly", 12.5, "overhead_cpu_cores", 1);
    assert_true(right.found && right.explained && right.delay_ms == 2500);
    assert_false(judge("anomaly", 12.5, "overhead_cpu_cores", 0).explained);
    assert_false(judge("anomaly", 12.5, "overhead_cpu", 1).explained);
    assert_false(judge("anomaly", 9, "overhead_cpu_cores", 1).found);
    assert_false(judge("xid", 12.5, "overhead_cpu_cores", 1).found);
}

TEST(a_notice_catches_only_a_fault_of_the_job_and_is_no_false_alert)
{
    json_t *findings =
        json_pack("[{ss ss sf}]", "kind", "anomaly", "severity", "notice", "start", 11.0);
    for (const struct drill *drill = drills; drill < drills + DRILL_COUNT; drill++) {
        struct score score = {drill}, control = {drill, true};
        score_findings(&score, findings, 10000);
        score_findings(&control, findings, 10000);
        assert_int_equal(score.found, (drill->traits & ONLY_DEMAND) != 0);
        assert_false(control.found);
    }
    json_decref(findings);
}

TEST(every_sign_is_a_metric)
{
    for (const struct drill *drill = drills; drill < drills + DRILL_COUNT; drill++) {
        char *signs = strdup(drill->signs), *rest = signs;
        while (rest && strcmp(drill->kind, "anomaly") == 0)
            assert_int_not_equal(catalogue_find(strsep(&rest, " ") + 1), CATALOGUE_COUNT);
        free(signs);
    }
}

RUN_TESTS(CASE(an_explanation_needs_the_right_metric_and_direction),
          CASE(a_notice_catches_only_a_fault_of_the_job_and_is_no_false_alert),
          CASE(every_sign_is_a_metric))
