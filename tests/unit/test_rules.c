/* The rules whose outcome turns on hours or days, which no test of a running agent can wait for. */
#include <stdio.h>

#include "agent/rules/guard.h"
#include "agent/rules/kernel_log.h"
#include "agent/rules/links.h"
#include "agent/state/state_text.h"
#include "tests/support/test_node.h"
#include "tests/support/unit.h"

#define HUNG_TASK "INFO: task solver:812 blocked for more than 120 seconds."
#define JOB_OOM "Memory cgroup out of memory: Killed process 812 (solver)"
#define XID(code) "NVRM: Xid (PCI:0000:1a:00): " #code ", pid=1, details"

TEST(a_warning_ends_an_hour_after_it_was_last_seen_and_a_fault_never)
{
    struct test_node *node = test_node_new();
    kernel_log_judge(node->ctx, &(struct kernel_line){XID(48)});
    kernel_log_judge(node->ctx, &(struct kernel_line){HUNG_TASK});
    test_node_wait(node, 59 * MINUTE_MS);
    kernel_log_judge(node->ctx, &(struct kernel_line){HUNG_TASK});
    test_node_wait(node, 59 * MINUTE_MS);
    assert_int_equal(test_node_finding(node, RULE_hung_task)->count, 2);
    test_node_wait(node, 2 * MINUTE_MS);
    assert_null(test_node_finding(node, RULE_hung_task));
    test_node_wait(node, 365 * DAY_MS);
    assert_true(test_node_finding(node, RULE_xid)->critical);
    test_node_free(node);
}

TEST(a_slow_node_stays_known_however_long_the_trainer_is_away)
{
    struct test_node *node = test_node_new();
    rule_raise(node->ctx, &(struct evidence){RULE_straggler}, "it is slow");
    test_node_wait(node, 365 * DAY_MS);
    assert_non_null(test_node_finding(node, RULE_straggler));
    test_node_free(node);
}

TEST(a_jobs_own_event_ends_after_ten_minutes)
{
    struct test_node *node = test_node_new();
    kernel_log_judge(node->ctx, &(struct kernel_line){JOB_OOM});
    test_node_wait(node, 10 * MINUTE_MS);
    assert_int_equal(test_node_finding(node, RULE_oom_kill)->blame, picket_Blame_BLAME_JOB);
    test_node_wait(node, MINUTE_MS);
    assert_null(test_node_finding(node, RULE_oom_kill));
    test_node_free(node);
}

TEST(a_step_of_the_wall_clock_ends_no_warning)
{
    struct test_node *node = test_node_new();
    kernel_log_judge(node->ctx, &(struct kernel_line){HUNG_TASK});
    node->ctx.now.wall_ms += DAY_MS;
    test_node_wait(node, SECOND_MS);
    assert_non_null(test_node_finding(node, RULE_hung_task));
    test_node_free(node);
}

static bool errors_are_found(int64_t every_ms)
{
    struct test_node *node = test_node_new();
    float level = 0;
    bool found = false;
    for (int64_t ms = 0; ms < DAY_MS && !found; ms += every_ms) {
        link_judge_errors(node->ctx, "eth0", &level, 1, (double)every_ms / 1e3, "CRC errors");
        found = test_node_finding(node, RULE_link_errors) != NULL;
        test_node_wait(node, every_ms);
    }
    test_node_free(node);
    return found;
}

TEST(errors_count_by_their_rate_and_not_by_their_sum)
{
    assert_false(errors_are_found(HOUR_MS / 90));
    assert_true(errors_are_found(HOUR_MS / 120));
}

static bool three_jobs_blame_the_gpu(int64_t apart_ms)
{
    struct test_node *node = test_node_new();
    for (int job = 1; job <= 3; job++) {
        char id[8];
        snprintf(id, sizeof id, "%d", job);
        job_table_note(&node->state.jobs, id);
        job_table_finish(&node->state.jobs, true, node->ctx.now.steady_ms);
        test_node_wait(node, apart_ms);
        kernel_log_judge(node->ctx, &(struct kernel_line){XID(31)});
    }
    const bool blamed = test_node_finding(node, RULE_xid_across_jobs) != NULL;
    test_node_free(node);
    return blamed;
}

TEST(xids_of_three_jobs_blame_the_gpu_only_within_a_day)
{
    assert_true(three_jobs_blame_the_gpu(11 * HOUR_MS));
    assert_false(three_jobs_blame_the_gpu(13 * HOUR_MS));
}

static uint32_t count_after_guard_reports(struct test_node *node, int reports)
{
    while (reports--)
        guard_judge(node->ctx, "picket-guard 1 recovered 10 0 - - a jump", 1000, 812);
    return test_node_finding(node, RULE_silent_corruption)->count;
}

TEST(a_user_may_send_ten_reports_at_once_and_then_one_in_ten_seconds)
{
    struct test_node *node = test_node_new();
    assert_int_equal(count_after_guard_reports(node, 50), 10);
    test_node_wait(node, 30 * SECOND_MS);
    assert_int_equal(count_after_guard_reports(node, 50), 13);
    test_node_free(node);
}

TEST(a_fault_outlasts_a_reboot_and_a_warning_only_a_restart)
{
    const char *const boots[] = {"first", "second"};
    for (size_t i = 0; i < 2; i++) {
        struct test_node *before = test_node_new(), *after = test_node_new();
        struct blob text;
        snprintf(before->state.boot, sizeof before->state.boot, "%s", boots[0]);
        snprintf(after->state.boot, sizeof after->state.boot, "%s", boots[i]);
        kernel_log_judge(before->ctx, &(struct kernel_line){XID(48)});
        kernel_log_judge(before->ctx, &(struct kernel_line){HUNG_TASK});
        assert_true(state_text_write(&before->state, &text));
        assert_true(state_text_read(&after->state, after->ctx.now, (char *)text.bytes));
        assert_non_null(test_node_finding(after, RULE_xid));
        assert_int_equal(test_node_finding(after, RULE_hung_task) != NULL, i == 0);
        free(text.bytes);
        test_node_free(before);
        test_node_free(after);
    }
}

RUN_TESTS(CASE(a_warning_ends_an_hour_after_it_was_last_seen_and_a_fault_never),
          CASE(a_slow_node_stays_known_however_long_the_trainer_is_away),
          CASE(a_jobs_own_event_ends_after_ten_minutes),
          CASE(a_step_of_the_wall_clock_ends_no_warning),
          CASE(errors_count_by_their_rate_and_not_by_their_sum),
          CASE(xids_of_three_jobs_blame_the_gpu_only_within_a_day),
          CASE(a_user_may_send_ten_reports_at_once_and_then_one_in_ten_seconds),
          CASE(a_fault_outlasts_a_reboot_and_a_warning_only_a_restart))
