/* The alert of a node that stays slow, and what its agent is told. */
#include "tests/support/test_fleet.h"
#include "tests/support/unit.h"
#include "trainer/alerts/comparison.h"

/* The comparison's word on n0, whose evidence began at `start_ms` and ends now. */
static int64_t tell(const char *job, int64_t start_ms, bool slow)
{
    const struct alert_batch batch = alerts_begin(&fleet.store.sql, fleet.now.wall_ms);
    const struct new_alert alert = {&alert_kinds[KIND_STRAGGLER], 1, "it is slow", start_ms, job};
    (slow ? alerts_confirm : alerts_withdraw)(&batch, &alert, fleet.now.wall_ms);
    struct error err;
    assert_true(sql_commit(batch.sql, &err));
    return fleet_newest("straggler");
}

TEST(a_node_has_one_alert_in_all_its_jobs_and_only_its_agent_is_told)
{
    fleet_start(2);
    const int64_t alert = tell("1", fleet.now.wall_ms, true);
    fleet_wait(MINUTE_MS);
    assert_int_equal(tell("2", fleet.now.wall_ms, true), alert);
    assert_string_equal(fleet_report(0, (picket_Report){0}).slow, "it is slow");
    assert_string_equal(fleet_report(1, (picket_Report){0}).slow, "");
    tell("2", fleet.now.wall_ms, false);
    assert_state(alert, ALERT_CLOSED);
    assert_string_equal(fleet_report(0, (picket_Report){0}).slow, "");
}

TEST(a_cleared_alert_opens_again_only_on_newer_evidence)
{
    fleet_start(1);
    const int64_t start_ms = fleet.now.wall_ms, alert = tell("1", start_ms, true);
    fleet_wait(MINUTE_MS);
    fleet_clear(alert);
    assert_int_equal(tell("1", start_ms, true), alert);
    assert_state(alert, ALERT_CLOSED);
    fleet_wait(MINUTE_MS);
    assert_state(tell("1", start_ms, true), ALERT_STANDING);
}

RUN_TESTS(CASE(a_node_has_one_alert_in_all_its_jobs_and_only_its_agent_is_told),
          CASE(a_cleared_alert_opens_again_only_on_newer_evidence))
