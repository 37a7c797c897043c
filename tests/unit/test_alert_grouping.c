#include <stdio.h>

#include "tests/support/test_fleet.h"
#include "tests/support/unit.h"

static picket_Finding of_job(const char *job, picket_Blame blame)
{
    picket_Finding finding = fleet_fault(1);
    snprintf(finding.jobs, sizeof finding.jobs, "%s", job);
    finding.blame = blame;
    return finding;
}

/* Reports it from each node in the range, and returns the last one's alert. */
static int64_t report_from(size_t first, size_t last, picket_Finding finding)
{
    int64_t alert = 0;
    for (size_t node = first; node <= last; node++)
        alert = fleet_report_finding(node, finding);
    return alert;
}

TEST(twenty_nodes_make_a_storm_and_later_ones_join_it)
{
    fleet_start(30);
    const int64_t member = report_from(0, 18, fleet_fault(1));
    assert_state(member, ALERT_STANDING);
    fleet_report_finding(19, fleet_fault(1));
    const int64_t storm = fleet_newest("shared_service");
    assert_state(storm, ALERT_STANDING);
    assert_state(member, ALERT_GROUPED);
    assert_state(fleet_report_finding(20, fleet_fault(1)), ALERT_GROUPED);
    assert_string_equal(fleet_column(storm, "severity || ' on ' || count"), "critical on 21");
}

TEST(eight_nodes_make_one_if_they_run_three_jobs)
{
    fleet_start(9);
    report_from(0, 3, of_job("1", picket_Blame_BLAME_NODE));
    report_from(4, 7, of_job("2", picket_Blame_BLAME_NODE));
    assert_int_equal(fleet_newest("shared_service"), 0);
    assert_state(fleet_report_finding(8, of_job("3", picket_Blame_BLAME_NODE)), ALERT_GROUPED);
}

TEST(faults_that_are_old_drilled_or_silenced_make_none)
{
    fleet_start(23);
    report_from(0, 18, fleet_fault(1));
    picket_Finding old = fleet_fault(1), drilled = fleet_fault(1);
    old.start_ms -= 5 * MINUTE_MS;
    drilled.drill = true;
    fleet_report_finding(19, old);
    fleet_report_finding(20, drilled);
    fleet_silence("n21", HOUR_MS);
    fleet_report_finding(21, fleet_fault(1));
    assert_int_equal(fleet_newest("shared_service"), 0);
    assert_state(fleet_report_finding(22, fleet_fault(1)), ALERT_GROUPED);
}

TEST(what_outlasts_its_storm_stands_again)
{
    fleet_start(20);
    const picket_Finding finding = fleet_fault(1);
    const int64_t lasting = report_from(0, 19, finding);
    const int64_t storm = fleet_newest("shared_service");
    for (size_t node = 0; node < 19; node++)
        fleet_report_end(node, finding);
    fleet_wait(2 * MINUTE_MS);
    assert_state(lasting, ALERT_GROUPED);
    fleet_wait(SECOND_MS);
    assert_state(storm, ALERT_CLOSED);
    assert_state(lasting, ALERT_STANDING);
}

TEST(three_quarters_of_a_jobs_nodes_make_it_the_jobs_unless_they_blame_themselves)
{
    fleet_start(10);
    for (size_t node = 0; node < 10; node++)
        fleet_report_job(node, node < 5 ? "1" : "2");
    assert_state(report_from(0, 2, of_job("1", picket_Blame_BLAME_JOB)), ALERT_STANDING);
    assert_state(report_from(3, 3, of_job("1", picket_Blame_BLAME_JOB)), ALERT_GROUPED);
    assert_string_equal(fleet_column(fleet_newest("job_wide"), "job"), "1");
    assert_state(report_from(5, 9, of_job("2", picket_Blame_BLAME_NODE)), ALERT_STANDING);
}

RUN_TESTS(CASE(twenty_nodes_make_a_storm_and_later_ones_join_it),
          CASE(eight_nodes_make_one_if_they_run_three_jobs),
          CASE(faults_that_are_old_drilled_or_silenced_make_none),
          CASE(what_outlasts_its_storm_stands_again),
          CASE(three_quarters_of_a_jobs_nodes_make_it_the_jobs_unless_they_blame_themselves))
