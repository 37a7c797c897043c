#include "tests/support/unit.h"

#include "agent/scoring/scorer.h"
#include "proto/catalogue.h"
#include "trainer/drill/score.h"

static struct mrt_verdict feed(struct scorer *scorer, int samples, float memory_mib)
{
    float frame[METRIC_COUNT] = {[M_memory_anon_bytes] = memory_mib * MIB};
    struct mrt_verdict verdict = {0};
    while (samples--)
        verdict = scorer_step(scorer, scorer->detector->time_ms + 1000, 0, frame);
    return verdict;
}

TEST(a_drill_leaves_no_trace_in_the_baseline)
{
    struct error err;
    struct scorer *scorer = scorer_builtin(1000, &err);
    static uint8_t before[1 << 16], after[sizeof before];
    feed(scorer, 200, 100);
    struct mrt_baseline baseline = mrt_online_baseline_view(&scorer->detector->node_baseline, "n1");
    const size_t size = mrt_baseline_write(&baseline, before);
    for (int drill = 1; drill >= 0; drill--) {
        scorer->drill = drill;
        assert_true(feed(scorer, 300, 4000).score > 0);
        baseline = mrt_online_baseline_view(&scorer->detector->node_baseline, "n1");
        mrt_baseline_write(&baseline, after);
        assert_int_equal(memcmp(before, after, size) == 0, drill);
    }
    scorer_free(scorer);
}

TEST(a_warm_up_during_a_drill_is_done_again)
{
    struct error err;
    struct scorer *scorer = scorer_builtin(1000, &err);
    scorer->drill = true;
    assert_false(isnan(feed(scorer, 200, 4000).threshold));
    scorer->drill = false;
    assert_true(isnan(feed(scorer, 1, 100).threshold));
    scorer_free(scorer);
}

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
            assert_int_not_equal(catalogue_find(strsep(&rest, " ") + 1), METRIC_COUNT);
        free(signs);
    }
}

RUN_TESTS(CASE(a_drill_leaves_no_trace_in_the_baseline),
          CASE(a_warm_up_during_a_drill_is_done_again),
          CASE(an_explanation_needs_the_right_metric_and_direction), CASE(every_sign_is_a_metric))
