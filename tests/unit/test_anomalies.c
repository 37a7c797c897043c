/* From the built-in detector's alerts to findings, on a simulated clock. */
#include "tests/support/unit.h"

#include "agent/scoring/anomaly.h"
#include "tests/support/test_node.h"

struct rig {
    struct test_node *node;
    struct scorer *scorer;
    struct anomalies anomalies;
    float sample[METRICS_MAX];
    const struct culprit *answer; /* null for a worker that never answers */
    unsigned questions;
};

static const struct culprit backupd = {{"backupd", 812, "root", "/system.slice/backupd.service"},
                                       0.9F};

static void run_for(struct rig *rig, int samples)
{
    struct node_state *state = &rig->node->state;
    while (samples--) {
        test_node_wait(rig->node, SECOND_MS);
        const struct instant now = rig->node->ctx.now;
        const struct mrt_verdict verdict =
            scorer_step(rig->scorer, &state->drill, now.wall_ms, JOBS_IDLE_KEY, rig->sample);
        anomalies_follow(&rig->anomalies, now, rig->scorer, &verdict);
        enum metric metric;
        if (rig->answer && tracing_is_asked(&state->tracing, &metric, &(float){0})) {
            tracing_answer(&state->tracing, metric, rig->answer);
            rig->questions++;
        }
    }
}

static struct rig *warm_rig(const struct culprit *answer)
{
    static struct metric_table metrics;
    static struct rig rig;
    metric_table_init(&metrics);
    rig = (struct rig){test_node_new(), scorer_builtin(&metrics, 1000, &(struct error){0}),
                       .answer = answer};
    rig.anomalies.state = &rig.node->state;
    run_for(&rig, 200);
    return &rig;
}

static void rig_free(struct rig *rig)
{
    test_node_free(rig->node);
    scorer_free(rig->scorer);
}

static size_t open_findings(struct rig *rig)
{
    return findings_count(&rig->node->state.findings, RULE_anomaly, NULL, ANY_CODE);
}

static void load(struct rig *rig, float cores, float outside)
{
    rig->sample[M_cpu_user_ratio] = rig->sample[M_cpu_busiest_ratio] = cores;
    rig->sample[M_context_switches_per_second] = 1e5F * cores;
    rig->sample[M_overhead_cpu_cores] = outside;
}

TEST(demand_alone_is_a_notice_that_blames_the_job)
{
    struct rig *rig = warm_rig(&backupd);
    load(rig, 0.9F, 0);
    run_for(rig, 6);
    const struct finding *notice = test_node_finding(rig->node, RULE_anomaly);
    assert_int_equal(finding_severity(notice), picket_Severity_SEVERITY_NOTICE);
    assert_int_equal(notice->blame, picket_Blame_BLAME_JOB);
    assert_int_equal(finding_weight(notice), WEIGHT_NONE);
    assert_int_equal(rig->questions, 0);
    rig_free(rig);
}

TEST(an_intruder_is_one_warning_that_names_it_and_is_traced_once)
{
    struct rig *rig = warm_rig(&backupd);
    load(rig, 0.9F, 0.9F);
    run_for(rig, 1000);
    assert_int_equal(open_findings(rig), 1);
    const struct finding *found = test_node_finding(rig->node, RULE_anomaly);
    assert_int_equal(found->blame, picket_Blame_BLAME_NODE);
    assert_contains(found->message,
                    "CPU contention: `backupd` (pid 812, root) has used 0.9 cores "
                    "outside any job for 41s; overhead_cpu_cores is 0.9, expected 0");
    assert_string_equal(rig->anomalies.terms[MRT_TERM_OVERHEAD].details.diagnosis,
                        "cpu_contention");
    assert_int_equal(rig->questions, 1);
    load(rig, 0, 0);
    run_for(rig, 100);
    assert_int_equal(open_findings(rig), 0);
    rig_free(rig);
}

TEST(the_diagnosis_follows_the_use_that_lasts)
{
    struct rig *rig = warm_rig(&backupd);
    const char *diagnosis = rig->anomalies.terms[MRT_TERM_OVERHEAD].details.diagnosis;
    rig->sample[M_overhead_cpu_cores] = 4;
    rig->sample[M_overhead_memory_bytes] = 600 * MIB;
    run_for(rig, 60);
    assert_string_equal(diagnosis, "cpu_contention");
    rig->sample[M_overhead_cpu_cores] = 0;
    run_for(rig, 300);
    assert_string_equal(diagnosis, "memory_leak");
    assert_int_equal(rig->questions, 2);
    rig_free(rig);
}

TEST(a_trace_that_hangs_only_delays_the_warning)
{
    struct rig *rig = warm_rig(NULL);
    rig->sample[M_overhead_cpu_cores] = 2;
    run_for(rig, 55);
    assert_int_equal(open_findings(rig), 1);
    assert_false(rig->anomalies.terms[MRT_TERM_OVERHEAD].details.has_process);
    rig->answer = &backupd;
    run_for(rig, 2);
    assert_contains(test_node_finding(rig->node, RULE_anomaly)->message, "backupd");
    rig_free(rig);
}

TEST(a_cleared_warning_stays_closed_and_hides_no_worse_one)
{
    struct rig *rig = warm_rig(&backupd);
    rig->sample[M_overhead_cpu_cores] = 1;
    run_for(rig, 60);
    assert_int_equal(findings_clear(&rig->node->state.findings, rig->node->ctx.now, 0, false), 1);
    run_for(rig, 500);
    assert_int_equal(open_findings(rig), 0);
    rig->sample[M_overhead_cpu_cores] = 3;
    run_for(rig, 60);
    assert_int_equal(open_findings(rig), 1);
    rig_free(rig);
}

RUN_TESTS(CASE(demand_alone_is_a_notice_that_blames_the_job),
          CASE(an_intruder_is_one_warning_that_names_it_and_is_traced_once),
          CASE(the_diagnosis_follows_the_use_that_lasts),
          CASE(a_trace_that_hangs_only_delays_the_warning),
          CASE(a_cleared_warning_stays_closed_and_hides_no_worse_one))
