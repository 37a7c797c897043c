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
    const struct score right = judge("anomaly", 12.5, "cpu_user_ratio", 1);
    assert_true(right.found && right.explained && right.delay_ms == 2500);
    assert_false(judge("anomaly", 12.5, "cpu_user_ratio", 0).explained);
    assert_false(judge("anomaly", 12.5, "cpu_user", 1).explained);
    assert_false(judge("anomaly", 9, "cpu_user_ratio", 1).found);
    assert_false(judge("xid", 12.5, "cpu_user_ratio", 1).found);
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

RUN_TESTS(CASE(an_explanation_needs_the_right_metric_and_direction), CASE(every_sign_is_a_metric))
