/* The term of patterns, on simulated samples. test_terms.c has the other terms. */
#include "tests/support/unit.h"

#include "proto/catalogue.h"
#include "tests/support/toy_model.h"

enum { N = 24 };

struct rig {
    struct mrt_detector *detector;
    struct random random;
    unsigned opened, closed;
    struct mrt_verdict last;
    int64_t job_samples; /* 0 for no job records */
};

static struct rig warm_rig(bool with_network, size_t samples)
{
    struct mrt_model *model = toy_model(N);
    for (size_t i = 0; i < N; i++)
        model->meanings[i].role = MRT_UNKNOWN;
    if (!with_network)
        model->shape.layers = 0;
    struct rig rig = {toy_detector(model, NULL, mrt_kernel_pick(mrt_cpu_features())), {3}};
    rig.last = toy_feed(rig.detector, &rig.random, samples);
    return rig;
}

/* `shift` is in floors, and grows by `slope` with each sample. NaN makes the metric missing. */
static void feed(struct rig *rig, size_t count, enum metric metric, float shift, float slope)
{
    for (size_t i = 0; i < count; i++) {
        float values[N];
        toy_sample(&rig->random, N, values);
        values[metric] += (shift + slope * (float)i) * catalogue[metric].floor;
        toy_time_ms += 1000;
        rig->last = mrt_detector_step(rig->detector, toy_time_ms,
                                      rig->job_samples
                                          ? 1 + (uint32_t)(toy_time_ms / 1000 / rig->job_samples)
                                          : MRT_NO_JOB_RECORDS,
                                      values);
        rig->opened += rig->last.terms[MRT_TERM_PATTERNS].event == MRT_OPENED;
        rig->closed += rig->last.terms[MRT_TERM_PATTERNS].event == MRT_CLOSED;
    }
}

/* Runs its body on a `rig` with the built-in detector, then on one with a network. */
#define EACH_RIG()                                                                                 \
    for (int network_ = 0; network_ < 2; network_++)                                               \
        for (struct rig rig = warm_rig(network_, 2500); rig.detector;                              \
             free(rig.detector), rig.detector = NULL)

TEST(there_is_no_threshold_before_the_warm_up_ends)
{
    struct rig rig = warm_rig(false, 10);
    assert_true(isnan(rig.last.score));
    feed(&rig, MRT_WARM_UP_SAMPLES - 10, 0, 0, 0);
    assert_true(isnan(rig.last.threshold));
    feed(&rig, 1, 0, 0, 0);
    assert_true(rig.last.score > 0 && rig.last.score < rig.last.threshold);
    free(rig.detector);
}

TEST(healthy_noise_raises_nothing)
{
    EACH_RIG () {
        feed(&rig, 10000, 0, 0, 0);
        assert_int_equal(rig.opened, 0);
    }
}

TEST(a_lasting_fault_is_one_alert_that_names_its_metric_and_closes)
{
    EACH_RIG () {
        feed(&rig, 15, M_memory_anon_bytes, 100, 0);
        assert_true(rig.last.alert);
        feed(&rig, 600, M_memory_anon_bytes, 100, 0);
        assert_true(rig.last.alert);

        const struct mrt_explanation why = mrt_detector_explain(rig.detector, MRT_TERM_PATTERNS);
        const struct mrt_cause *causes = why.causes;
        assert_true(why.count >= 1 && rig.last.warning);
        assert_int_equal(causes[0].metric, M_memory_anon_bytes);
        assert_near(causes[0].observed / (32 * MIB), 110, 2);
        assert_near(causes[0].expected / (32 * MIB), 10, 2);

        feed(&rig, 60, 0, 0, 0);
        assert_false(rig.last.alert);
        assert_int_equal(rig.opened, 1);
        assert_int_equal(rig.closed, 1);
    }
}

TEST(a_slow_leak_is_not_explained_away_as_it_grows)
{
    EACH_RIG () {
        feed(&rig, 2000, M_memory_anon_bytes, 0, 0.05F);
        assert_true(rig.last.alert);
    }
}

TEST(a_change_that_stays_for_hours_stops_hiding_the_next_fault)
{
    EACH_RIG () {
        feed(&rig, 5 * (size_t)3600, M_memory_anon_bytes, 100, 0);
        assert_int_equal(rig.opened, 1);
        assert_false(rig.last.alert);
    }
}

TEST(one_huge_spike_raises_nothing)
{
    EACH_RIG () {
        feed(&rig, 1, M_forks_per_second, 1e4F, 0);
        feed(&rig, 100, 0, 0, 0);
        assert_int_equal(rig.opened, 0);
    }
}

TEST(a_cache_that_grew_once_holds_no_alert_open)
{
    EACH_RIG () {
        feed(&rig, 200, M_memory_cached_bytes, 1e4F, 0);
        assert_int_equal(rig.opened, 0);
    }
}

TEST(a_metric_that_goes_missing_is_no_fault)
{
    EACH_RIG () {
        feed(&rig, 200, M_memory_available_bytes, NAN, 0);
        assert_true(rig.last.score > 0);
        feed(&rig, 200, 0, 0, 0);
        assert_int_equal(rig.opened, 0);
    }
}

TEST(a_sample_with_no_reading_has_no_score_and_closes_no_alert)
{
    struct rig rig = warm_rig(true, 1000);
    feed(&rig, 30, M_memory_anon_bytes, 100, 0);
    float nothing[N];
    for (size_t i = 0; i < N; i++)
        nothing[i] = NAN;
    for (int i = 0; i < 50; i++) {
        const struct mrt_verdict verdict =
            mrt_detector_step(rig.detector, toy_time_ms += 1000, MRT_NO_JOB_RECORDS, nothing);
        assert_true(isnan(verdict.score) && verdict.alert);
    }
    free(rig.detector);
}

TEST(absurd_values_and_clock_steps_do_no_lasting_harm)
{
    EACH_RIG () {
        feed(&rig, 3, M_cpu_user_ratio, 3e38F, 0);
        feed(&rig, 3, M_memory_cached_bytes, INFINITY, 0);
        toy_time_ms -= 3600000;
        feed(&rig, 100, 0, 0, 0);
        assert_true(rig.last.score < rig.last.threshold && !rig.last.alert);
        feed(&rig, 20, M_memory_anon_bytes, 100, 0);
        assert_true(rig.last.alert);
    }
}

TEST(jobs_that_change_every_five_samples_do_not_blind_it)
{
    struct rig rig = warm_rig(true, 2500);
    rig.job_samples = 5;
    feed(&rig, 300, 0, 0, 0);
    assert_int_equal(rig.opened, 0);
    feed(&rig, 30, M_memory_anon_bytes, 100, 0);
    assert_true(rig.last.warning);
    free(rig.detector);
}

TEST(an_alert_needs_persistence_and_closes_with_hysteresis)
{
    struct mrt_alert_rule rule = {.close_ratio = 0.5F, .open_after = 3, .close_after = 2};
    const float scores[] = {2, 2, 0, 2, 2, 2, 0.9F, 0.9F, 0.9F, 0.4F, 0.9F, 0.4F, 0.4F};
    struct mrt_alert alert = {0};
    for (size_t i = 0; i < sizeof scores / sizeof *scores; i++)
        assert_int_equal(mrt_alert_step(&alert, &rule, scores[i], scores[i], 1),
                         i == 5    ? MRT_OPENED
                         : i == 12 ? MRT_CLOSED
                                   : MRT_NO_EVENT);
}

RUN_TESTS(CASE(there_is_no_threshold_before_the_warm_up_ends), CASE(healthy_noise_raises_nothing),
          CASE(a_lasting_fault_is_one_alert_that_names_its_metric_and_closes),
          CASE(a_slow_leak_is_not_explained_away_as_it_grows),
          CASE(a_change_that_stays_for_hours_stops_hiding_the_next_fault),
          CASE(one_huge_spike_raises_nothing), CASE(a_cache_that_grew_once_holds_no_alert_open),
          CASE(a_metric_that_goes_missing_is_no_fault),
          CASE(a_sample_with_no_reading_has_no_score_and_closes_no_alert),
          CASE(absurd_values_and_clock_steps_do_no_lasting_harm),
          CASE(jobs_that_change_every_five_samples_do_not_blind_it),
          CASE(an_alert_needs_persistence_and_closes_with_hysteresis))
