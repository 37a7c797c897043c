#include "common/text.h"
#include "tests/support/test_fleet.h"
#include "tests/support/unit.h"
#include "trainer/alerts/notify.h"

static enum call_result answer;
static int64_t refused_alert;
static struct text heard;

static enum call_result take_down(const void *target, json_t *alerts, struct error *err)
{
    (void)target;
    error_set(err, "wait", "the fake channel says no");
    for (size_t i = 0; i < json_array_size(alerts); i++)
        if (json_integer_value(json_object_get(json_array_get(alerts, i), "id")) == refused_alert)
            return CALL_REFUSED;
    for (size_t i = 0; answer == CALL_DONE && i < json_array_size(alerts); i++) {
        const json_t *alert = json_array_get(alerts, i);
        text_add(&heard, "%c%lld ", json_is_null(json_object_get(alert, "end")) ? '+' : '-',
                 json_integer_value(json_object_get(alert, "id")));
    }
    return answer;
}

static struct notifier notifier;
static struct channel channel;

/* Such as "+1 -2 ": alert 1 is open, and alert 2 has closed. */
static const char *notify(void)
{
    static char chars[400];
    struct error err;
    heard = TEXT_IN(chars);
    chars[0] = '\0';
    alerts_notify(&channel, &fleet.store, fleet.now, &err);
    assert_true(sql_check(&fleet.store.sql, &err));
    return chars;
}

static void start(size_t nodes)
{
    fleet_start(nodes);
    answer = CALL_DONE;
    refused_alert = 0;
    notifier = (struct notifier){"fake", take_down, .at_a_time = 10};
    channel = (struct channel){&notifier};
    assert_string_equal(notify(), "");
}

TEST(a_channel_hears_of_each_opening_worsening_and_end_once)
{
    start(1);
    picket_Finding finding = fleet_fault(1);
    finding.severity = picket_Severity_SEVERITY_WARNING;
    fleet_report_finding(0, finding);
    assert_string_equal(notify(), "+1 ");
    fleet_report_finding(0, finding);
    assert_string_equal(notify(), "");
    fleet_report_finding(0, fleet_fault(1));
    assert_string_equal(notify(), "+1 ");
    fleet_report_end(0, fleet_fault(1));
    assert_string_equal(notify(), "-1 ");
    assert_string_equal(notify(), "");
}

TEST(a_channel_that_was_away_hears_each_alert_as_it_now_is_even_after_a_restart)
{
    start(2);
    answer = CALL_UNREACHED;
    fleet_report_finding(0, fleet_fault(1));
    fleet_report_finding(1, fleet_fault(1));
    for (int i = 0; i < 20; i++)
        notify();
    fleet_report_end(0, fleet_fault(1));
    answer = CALL_DONE;
    channel = (struct channel){&notifier};
    assert_string_equal(notify(), "+2 -1 ");
}

TEST(a_new_channel_hears_only_of_what_is_open)
{
    start(2);
    fleet_report_end(0, fleet_fault(1));
    fleet_report_finding(1, fleet_fault(1));
    notifier.name = "another";
    assert_string_equal(notify(), "+2 ");
}

TEST(an_alert_that_is_refused_five_times_holds_back_no_other)
{
    start(2);
    refused_alert = fleet_report_finding(0, fleet_fault(1));
    fleet_report_finding(1, fleet_fault(1));
    for (int i = 0; i < 4; i++)
        assert_string_equal(notify(), "");
    assert_string_equal(notify(), "+2 ");
    assert_int_equal(sql_run(&fleet.store.sql, "SELECT given_up FROM channels", NULL), 1);
}

TEST(a_silence_holds_an_alert_back_until_it_ends)
{
    start(1);
    fleet_silence("n0", MINUTE_MS);
    fleet_report_finding(0, fleet_fault(1));
    fleet_wait(MINUTE_MS - 1);
    assert_string_equal(notify(), "");
    fleet_wait(1);
    assert_string_equal(notify(), "+1 ");
}

TEST(of_a_storms_members_it_hears_only_the_end_of_those_that_it_knew)
{
    start(20);
    fleet_report_finding(0, fleet_fault(1));
    assert_string_equal(notify(), "+1 ");
    for (size_t node = 1; node < 20; node++)
        fleet_report_finding(node, fleet_fault(1));
    assert_string_equal(notify(), "+21 ");
    fleet_report_end(0, fleet_fault(1));
    fleet_report_end(19, fleet_fault(1));
    assert_string_equal(notify(), "-1 ");
}

TEST(standing_alerts_are_repeated_to_a_channel_that_forgets)
{
    start(2);
    notifier.repeat_ms = MINUTE_MS;
    notify();
    fleet_report_finding(0, fleet_fault(1));
    fleet_report_end(1, fleet_fault(1));
    assert_string_equal(notify(), "+1 -2 ");
    fleet_wait(MINUTE_MS - 1);
    assert_string_equal(notify(), "");
    fleet_wait(1);
    assert_string_equal(notify(), "+1 ");
}

RUN_TESTS(CASE(a_channel_hears_of_each_opening_worsening_and_end_once),
          CASE(a_channel_that_was_away_hears_each_alert_as_it_now_is_even_after_a_restart),
          CASE(a_new_channel_hears_only_of_what_is_open),
          CASE(an_alert_that_is_refused_five_times_holds_back_no_other),
          CASE(a_silence_holds_an_alert_back_until_it_ends),
          CASE(of_a_storms_members_it_hears_only_the_end_of_those_that_it_knew),
          CASE(standing_alerts_are_repeated_to_a_channel_that_forgets))
