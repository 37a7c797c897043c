/* What the broker refuses. */
#include "tests/support/unit.h"

#include "agent/privilege/privileged_ops.h"

TEST(the_broker_opens_only_what_is_listed)
{
    assert_true(duty_allows("dev/kmsg"));
    assert_true(duty_allows("sys/class/powercap/intel-rapl:0/energy_uj"));
    assert_true(duty_allows("sys/kernel/debug/lustre/llite/"));
    assert_true(duty_allows("sys/kernel/debug/lustre/llite/work-ffff/stats"));
    const char *const refused[] = {"",
                                   "etc/shadow",
                                   "/dev/kmsg",
                                   "dev/kmsg/../mem",
                                   "dev/kms",
                                   "sys/class/powercap/../energy_uj",
                                   "sys/class/powercap/a/b/energy_uj",
                                   "sys/kernel/debug/lustre/llite/..",
                                   "sys/class/powercap/"};
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++)
        assert_false(duty_allows(refused[i]));
}

TEST(the_broker_takes_no_arguments_for_its_child_and_has_none_to_signal)
{
    const struct probe_settings settings = {.nvidia_smi = "/bin/false"};
    const struct request requests[] = {{DUTY_SPAWN, 0, 2, {0, 1}, "index --gpu-reset"},
                                       {DUTY_STOP},
                                       {DUTY_REAP},
                                       {DUTY_DRAFT},
                                       {99}};
    for (size_t i = 0; i < sizeof requests / sizeof *requests; i++)
        assert_int_equal(duty_do(&settings, &requests[i]), -1);
}

RUN_TESTS(CASE(the_broker_opens_only_what_is_listed),
          CASE(the_broker_takes_no_arguments_for_its_child_and_has_none_to_signal))
