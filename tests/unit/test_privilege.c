/* What the broker refuses. */
#include "tests/support/unit.h"

#include "agent/privilege/privileged_ops.h"

TEST(the_broker_opens_only_what_is_listed)
{
    assert_true(privileged_op_allows("dev/kmsg"));
    assert_true(privileged_op_allows("sys/class/powercap/intel-rapl:0/energy_uj"));
    assert_true(privileged_op_allows("sys/kernel/debug/lustre/llite/"));
    assert_true(privileged_op_allows("sys/kernel/debug/lustre/llite/work-ffff/stats"));
    assert_true(privileged_op_allows("proc/812/stat"));
    assert_true(privileged_op_allows("proc/812/cgroup"));
    const char *const refused[] = {"",
                                   "proc/812/environ",
                                   "proc/812/mem",
                                   "proc/812/cmdline",
                                   "proc/self/stat",
                                   "proc//stat",
                                   "proc/1/root/stat",
                                   "proc/1x/stat",
                                   "proc/2/mountstats",
                                   "etc/shadow",
                                   "/dev/kmsg",
                                   "dev/kmsg/../mem",
                                   "dev/kms",
                                   "sys/class/powercap/../energy_uj",
                                   "sys/class/powercap/a/b/energy_uj",
                                   "sys/kernel/debug/lustre/llite/..",
                                   "sys/class/powercap/"};
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++)
        assert_false(privileged_op_allows(refused[i]));
}

TEST(the_broker_takes_no_arguments_for_its_child_and_has_none_to_signal)
{
    const struct privileged_settings settings = {.nvidia_smi = "/bin/false"};
    const struct request requests[] = {
        {OP_SPAWN, 0, 2, {0, 1}, "index --gpu-reset"}, {OP_STOP}, {OP_REAP}, {OP_DRAFT}, {99}};
    for (size_t i = 0; i < sizeof requests / sizeof *requests; i++)
        assert_int_equal(privileged_op_run(&settings, &requests[i]), -1);
}

RUN_TESTS(CASE(the_broker_opens_only_what_is_listed),
          CASE(the_broker_takes_no_arguments_for_its_child_and_has_none_to_signal))
