/* Whose failures the forecast counts against a GPU. The node is simulated. */
#include <math.h>
#include <stdio.h>

#include "tests/support/test_fleet.h"
#include "tests/support/unit.h"
#include "trainer/forecast/cases.h"

#define SLOT "0000:1a:00.0"
#define NEXT_SLOT "0000:1b:00.0"

enum { OLD_FAILURES = 12 };

static void show_gpus(const char *lines)
{
    static const float values[2];
    const struct slice sample = {values, sizeof *values};
    size_t gpus = 0;
    for (const char *c = lines; *c; c++)
        gpus += *c == '\n';
    picket_Summary summary = {fleet.now.wall_ms, fleet.now.wall_ms + 1, 1, sample, sample, sample};
    summary.gpus = (struct slice){lines, strlen(lines)};
    summary.gpu_values = (struct slice){values, gpus * sizeof *values};
    fleet_report(0, (picket_Report){.has_summary = true, .summary = summary});
    fleet.now.wall_ms += HOUR_MS;
}

/* Once a day. With `lines`, the store still has the summaries of that time. */
static void fail_often(const char *message, const char *lines)
{
    fleet_start(1);
    for (uint32_t id = 1; id <= OLD_FAILURES; id++) {
        if (lines)
            show_gpus(lines);
        picket_Finding fault = fleet_fault(id);
        snprintf(fault.device, sizeof fault.device, SLOT);
        snprintf(fault.message, sizeof fault.message, "%s", message);
        fleet_report_end(0, fault);
        fleet.now.wall_ms += DAY_MS;
    }
}

/* Of the GPU that is ranked for SLOT now, which must have this UUID. */
static int count_failures(const char *uuid)
{
    struct error err;
    struct cases cases;
    struct failures failures = {0};
    const struct origin origin = {&failures, json_pack("{s:i}", "n0", 1), .store = &fleet.store};
    failures_from_store(&failures, &fleet.store);
    assert_true(cases_gather(&cases, &origin, DAY_MS, &err));
    int count = 0, ranked = 0;
    for (size_t i = cases.starts[cases.cuts]; i < cases.count; i++) {
        const struct gpu_name *name = &cases.units[cases.all[i].unit].gpu;
        if (strcmp(name->address, SLOT) != 0)
            continue;
        assert_string_equal(name->uuid, uuid);
        assert_true(cases.all[i].values[FACT_NEIGHBOURS] == 0);
        count = (int)roundf(expm1f(cases.all[i].values[FACT_FAILURES]));
        ranked++;
    }
    assert_int_equal(ranked, 1);
    cases_free(&cases);
    json_decref(origin.fleet);
    failures_free(&failures);
    return count;
}

TEST(a_gpu_that_was_replaced_takes_its_failures_with_it)
{
    for (int telemetry = 0; telemetry < 2; telemetry++) {
        fail_often("Xid 79", telemetry ? "0 " SLOT " GPU-old\n" : NULL);
        show_gpus("0 " SLOT " GPU-old\n");
        assert_int_equal(count_failures("GPU-old"), OLD_FAILURES);
        show_gpus("0 " SLOT " GPU-new\n");
        assert_int_equal(count_failures("GPU-new"), 0);
    }
}

TEST(its_findings_tell_of_that_once_its_summaries_are_gone)
{
    fail_often("GPU 0 (GPU-old) is lost", NULL);
    show_gpus("0 " SLOT " GPU-new\n");
    assert_int_equal(count_failures("GPU-new"), 0);
}

TEST(one_that_changes_its_number_or_tells_no_uuid_is_still_the_same)
{
    fail_often("GPU 1 (GPU-old) is lost", "0 " NEXT_SLOT " GPU-other\n1 " SLOT " GPU-old\n");
    show_gpus("0 " NEXT_SLOT " GPU-other\n1 " SLOT " \n");
    show_gpus("0 " SLOT " GPU-old\n");
    assert_int_equal(count_failures("GPU-old"), OLD_FAILURES);
}

RUN_TESTS(CASE(a_gpu_that_was_replaced_takes_its_failures_with_it),
          CASE(its_findings_tell_of_that_once_its_summaries_are_gone),
          CASE(one_that_changes_its_number_or_tells_no_uuid_is_still_the_same))
