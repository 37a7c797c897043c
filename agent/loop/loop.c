#include "agent/loop/loop.h"

#include <math.h>

#include "agent/outputs/async_writer.h"
#include "agent/outputs/textfile.h"
#include "agent/sources/board/host_power.h"
#include "agent/state/findings.h"
#include "agent/state/job_table.h"
#include "agent/status/status.h"
#include "agent/uplink/uplink.h"
#include "common/log.h"
#include "proto/rows.h"

_Static_assert(2 * ANOMALY_SIDE_SAMPLES <= RECENT_SAMPLES, "a flagged window fits the history");

/* Patterns are learned from jobs' starts, so a window with one is this much likelier to be sent. */
enum { JOB_START_ODDS = 10 };

enum { BASELINE_SAMPLES = 2000, BASELINE_AGAIN_SAMPLES = 6 * 3600 };

/* After a BMC's host is turned on, its temperatures and fans take this long to settle. */
enum { SETTLING_SAMPLES = 30 };

static void read_sources(struct loop *loop)
{
    const uint32_t job = loop->sampler.job;
    if (!sampler_read(&loop->sampler) && job == loop->sampler.job && !loop->sampler.slow)
        return;
    struct status *status = status_lock();
    memcpy(status->sources, loop->sampler.health, sizeof status->sources);
    status->jobs[0] = '\0';
    job_table_name_jobs(status->jobs, sizeof status->jobs, 0);
    status_unlock();
}

/* A model's open alert lives on under the next model. The built-in detector's ends with it: what
 * two minutes of warm-up found strange, a model may know well. */
static void swap_model(struct loop *loop)
{
    struct scorer *fresh = uplink_new_model();
    if (!fresh)
        return;
    if (loop->anomaly.open && loop->scorer->model.id)
        mrt_detector_inherit_alert(fresh->detector);
    uplink_retire(loop->scorer);
    loop->scorer = fresh;
    loop->baseline_age = 0;
    scorer_announce(fresh, loop->ticker.interval_ms);
}

/* A drill's alert ends with it. If its cause lasts, it opens again as a real one. */
static void turn_drill(struct loop *loop)
{
    log_line("a drill %s", loop->drill ? "begins" : "is over");
    findings_expire();
    if (loop->drill || findings_are_open(RULE_anomaly, NULL, 0))
        return;
    loop->anomaly.open = loop->scorer->detector->has_score = false;
    loop->scorer->detector->alert = (struct mrt_alert){0};
}

/* Returns whether the trainer should hear of it before the next summary. */
static bool publish(struct loop *loop, struct mrt_verdict verdict)
{
    bool blind = true;
    for (size_t i = 0; blind && i < METRIC_COUNT; i++)
        blind = isnan(loop->sampler.sample[i]);
    const bool watching = loop->resting || loop->scorer->detector->stage == MRT_WATCHING;
    struct status *status = status_lock();
    const bool swapped = status->summary.model != loop->scorer->model.id;
    const bool warmed = watching && !status->watching;
    status->tick_wall_ms = loop->ticker.time_ms;
    status->tick_steady_ms = loop->ticker.steady_ns / 1000000;
    status->ticks = loop->recent.count;
    status->missed_ticks = loop->ticker.missed;
    status->threshold = verdict.threshold;
    status->watching = watching;
    status->blind = blind || (watching && !loop->resting && isnan(verdict.score));
    status->summary.pattern = loop->scorer->detector->pattern;
    status->summary.score = verdict.score;
    status->summary.model = loop->scorer->model.id;
    loop->state = status_state(status);
    const bool was_drill = loop->drill;
    loop->drill = status->tick_steady_ms < status->drill_until_ms;
    loop->drill_job = loop->drill ? status->drill_job : 0;
    status_unlock();
    if (loop->drill != was_drill)
        turn_drill(loop);
    if (warmed && !swapped && !loop->resting && loop->recent.count > 1)
        log_line("warmed up; watching");
    return swapped || warmed;
}

/* Returns whether there was any news. */
static bool report_findings(struct loop *loop)
{
    struct finding finding;
    bool any = false;
    while (findings_take_pending(&finding)) {
        if (finding.silenced)
            continue;
        any = true;
        events_finding(&loop->events, &finding, &loop->anomaly.details);
        if (!loop->has_trainer)
            continue;
        const size_t samples = finding.rule == RULE_anomaly ? anomaly_window_samples(&loop->anomaly)
                               : finding.pending == CHANGE_OPENED ? ANOMALY_SIDE_SAMPLES
                                                                  : 0;
        picket_Report report = {.has_finding = true};
        report.finding = finding_as_message(&finding, &loop->anomaly.details);
        report.finding.has_window = samples && loop->recent.count;
        report.finding.window = recent_samples_window(&loop->recent, samples);
        uplink_send(SPOOL_FINDING, &report);
    }
    return any;
}

/* So that a reboot loses neither a warm-up nor the drift since. */
static void report_baseline(struct loop *loop)
{
    const struct mrt_detector *detector = loop->scorer->detector;
    if (++loop->baseline_age < BASELINE_SAMPLES || !loop->scorer->model.id ||
        detector->node_baseline.warming_up || loop->state != picket_State_STATE_OK)
        return;
    loop->baseline_age = BASELINE_SAMPLES - BASELINE_AGAIN_SAMPLES;
    const struct mrt_baseline baseline =
        mrt_online_baseline_view(&detector->node_baseline, loop->node);
    picket_Report report = {
        .baseline = {loop->recent.window_values}}; /* free until the next window */
    if (mrt_baseline_write(&baseline, NULL) > sizeof loop->recent.window_values)
        return;
    report.baseline.size = mrt_baseline_write(&baseline, loop->recent.window_values);
    uplink_send(SPOOL_BASELINE, &report);
}

static void report_samples(struct loop *loop, float score)
{
    const picket_Summary *summary = summary_add(&loop->summary, loop->ticker.time_ms,
                                                loop->sampler.job, loop->sampler.sample, score);
    loop->summary.message.drill |= loop->drill;
    loop->drilled = loop->drill ? RECENT_SAMPLES : loop->drilled - (loop->drilled > 0);
    if (summary)
        events_summary(&loop->events, summary, loop->state);
    if (!loop->has_trainer)
        return;
    report_baseline(loop);
    if (summary)
        uplink_send(SPOOL_SUMMARY, &(picket_Report){.has_summary = true, .summary = *summary});
    if (loop->recent.count % RECENT_SAMPLES == 0 && !loop->resting && !loop->drilled &&
        uplink_wants_training(recent_samples_have_job_change(&loop->recent) ? JOB_START_ODDS : 1)) {
        const picket_Window window = recent_samples_window(&loop->recent, RECENT_SAMPLES);
        uplink_send(SPOOL_TRAINING, &(picket_Report){.has_training = true, .training = window});
    }
}

static void record(const struct loop *loop, struct mrt_verdict verdict)
{
    char line[ROWS_NUMBER_CHARS * (METRIC_COUNT + 1)];
    if (loop->record_fd >= 0) {
        struct text out = TEXT_IN(line);
        rows_history(&out, loop->ticker.time_ms, loop->sampler.sample, METRIC_COUNT);
        async_writer_write(loop->record_fd, line, out.length);
    }
    if (loop->scores_fd >= 0) {
        struct text out = TEXT_IN(line);
        rows_score(&out, loop->scorer->detector, verdict);
        async_writer_write(loop->scores_fd, line, out.length);
    }
}

/* A host that is off is normal, and is neither scored nor learned from. */
static const float *sample_to_judge(struct loop *loop)
{
    static float blank[METRIC_COUNT];
    loop->resting = host_is_off() ? SETTLING_SAMPLES : loop->resting - (loop->resting > 0);
    for (size_t i = 0; loop->resting && i < METRIC_COUNT; i++)
        blank[i] = NAN;
    return loop->resting ? blank : loop->sampler.sample;
}

static void tick(struct loop *loop)
{
    const struct sampler *sampler = &loop->sampler;
    read_sources(loop);
    const float *sample = sample_to_judge(loop);
    recent_samples_add(&loop->recent, loop->ticker.time_ms, sampler->job, sample);
    if (loop->has_trainer && !loop->drill)
        swap_model(loop);

    /* The roster's keys are odd. */
    const uint32_t job = loop->drill_job ? 2 * loop->drill_job : sampler->job;
    loop->scorer->drill = loop->drill;
    const struct mrt_verdict verdict = scorer_step(loop->scorer, loop->ticker.time_ms, job, sample);
    anomaly_follow(&loop->anomaly, loop->scorer, sample, verdict);
    if (sampler->slow)
        findings_expire();
    if (publish(loop, verdict) && loop->has_trainer)
        uplink_send(SPOOL_STATUS, &(picket_Report){0});
    if (report_findings(loop) || sampler->slow || loop->recent.count == 1)
        textfile_refresh(sampler->sample);
    report_samples(loop, verdict.score);
    record(loop, verdict);
}

void loop_run(struct loop *loop, uint64_t count)
{
    read_sources(loop); /* so that the status is right at once */
    report_findings(loop);
    if (!ticker_wait(&loop->ticker))
        return;
    read_sources(loop); /* so that the first rates span a whole interval */
    while ((!count || loop->recent.count < count) && ticker_wait(&loop->ticker))
        tick(loop);
}
