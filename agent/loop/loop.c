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

_Static_assert(2 * ANOMALY_SIDE_SAMPLES <= HISTORY_SAMPLES, "a flagged window fits the history");

/* Patterns are learned from jobs' starts, so a window with one is this much likelier to be sent. */
enum { JOB_START_ODDS = 10 };

enum { BASELINE_SAMPLES = 2000, BASELINE_AGAIN_SAMPLES = 6 * 3600 };

/* After a BMC's host is turned on, its temperatures and fans take this long to settle. */
enum { SETTLING_SAMPLES = 30 };

static void read_sources(struct watch *watch)
{
    const uint32_t job = watch->sampler.job;
    if (!sampler_read(&watch->sampler) && job == watch->sampler.job && !watch->sampler.slow)
        return;
    struct status *status = status_lock();
    memcpy(status->sources, watch->sampler.health, sizeof status->sources);
    status->jobs[0] = '\0';
    roster_name_jobs(status->jobs, sizeof status->jobs, 0);
    status_unlock();
}

/* A model's open alert lives on under the next model. The built-in detector's ends with it: what
 * two minutes of warm-up found strange, a model may know well. */
static void swap_model(struct watch *watch)
{
    struct scorer *fresh = uplink_new_model();
    if (!fresh)
        return;
    if (watch->anomaly.open && watch->scorer->model.id)
        mrt_detector_inherit_alert(fresh->detector);
    uplink_retire(watch->scorer);
    watch->scorer = fresh;
    watch->baseline_age = 0;
    scorer_announce(fresh, watch->ticker.interval_ms);
}

/* A drill's alert ends with it. If its cause lasts, it opens again as a real one. */
static void turn_drill(struct watch *watch)
{
    log_line("a drill %s", watch->drill ? "begins" : "is over");
    findings_expire();
    if (watch->drill || findings_are_open(RULE_anomaly, NULL, 0))
        return;
    watch->anomaly.open = watch->scorer->detector->has_score = false;
    watch->scorer->detector->alert = (struct mrt_alert){0};
}

/* Returns whether the trainer should hear of it before the next summary. */
static bool publish(struct watch *watch, struct mrt_verdict verdict)
{
    bool blind = true;
    for (size_t i = 0; blind && i < METRIC_COUNT; i++)
        blind = isnan(watch->sampler.frame[i]);
    const bool watching = watch->resting || watch->scorer->detector->stage == MRT_WATCHING;
    struct status *status = status_lock();
    const bool swapped = status->summary.model != watch->scorer->model.id;
    const bool warmed = watching && !status->watching;
    status->tick_wall_ms = watch->ticker.time_ms;
    status->tick_steady_ms = watch->ticker.steady_ns / 1000000;
    status->ticks = watch->history.count;
    status->missed_ticks = watch->ticker.missed;
    status->threshold = verdict.threshold;
    status->watching = watching;
    status->blind = blind || (watching && !watch->resting && isnan(verdict.score));
    status->summary.pattern = watch->scorer->detector->pattern;
    status->summary.score = verdict.score;
    status->summary.model = watch->scorer->model.id;
    watch->state = status_state(status);
    const bool was_drill = watch->drill;
    watch->drill = status->tick_steady_ms < status->drill_until_ms;
    watch->drill_job = watch->drill ? status->drill_job : 0;
    status_unlock();
    if (watch->drill != was_drill)
        turn_drill(watch);
    if (warmed && !swapped && !watch->resting && watch->history.count > 1)
        log_line("warmed up; watching");
    return swapped || warmed;
}

/* Returns whether there was any news. */
static bool report_findings(struct watch *watch)
{
    struct finding finding;
    bool any = false;
    while (findings_take_news(&finding)) {
        if (finding.silenced)
            continue;
        any = true;
        events_finding(&watch->events, &finding, &watch->anomaly.details);
        if (!watch->has_trainer)
            continue;
        const size_t samples = finding.rule == RULE_anomaly
                                   ? anomaly_window_samples(&watch->anomaly)
                               : finding.news == NEWS_OPENED ? ANOMALY_SIDE_SAMPLES
                                                             : 0;
        picket_Report report = {.has_finding = true};
        report.finding = finding_as_message(&finding, &watch->anomaly.details);
        report.finding.has_window = samples && watch->history.count;
        report.finding.window = history_window(&watch->history, samples);
        uplink_send(SPOOL_FINDING, &report);
    }
    return any;
}

/* So that a reboot loses neither a warm-up nor the drift since. */
static void report_baseline(struct watch *watch)
{
    const struct mrt_detector *detector = watch->scorer->detector;
    if (++watch->baseline_age < BASELINE_SAMPLES || !watch->scorer->model.id ||
        detector->usual.young || watch->state != picket_State_STATE_OK)
        return;
    watch->baseline_age = BASELINE_SAMPLES - BASELINE_AGAIN_SAMPLES;
    const struct mrt_baseline baseline = mrt_usual_view(&detector->usual, watch->node);
    picket_Report report = {
        .baseline = {watch->history.window_values}}; /* free until the next window */
    if (mrt_baseline_write(&baseline, NULL) > sizeof watch->history.window_values)
        return;
    report.baseline.size = mrt_baseline_write(&baseline, watch->history.window_values);
    uplink_send(SPOOL_BASELINE, &report);
}

static void report_samples(struct watch *watch, float score)
{
    const picket_Summary *summary = summary_add(&watch->summary, watch->ticker.time_ms,
                                                watch->sampler.job, watch->sampler.frame, score);
    watch->summary.message.drill |= watch->drill;
    watch->drilled = watch->drill ? HISTORY_SAMPLES : watch->drilled - (watch->drilled > 0);
    if (summary)
        events_summary(&watch->events, summary, watch->state);
    if (!watch->has_trainer)
        return;
    report_baseline(watch);
    if (summary)
        uplink_send(SPOOL_SUMMARY, &(picket_Report){.has_summary = true, .summary = *summary});
    if (watch->history.count % HISTORY_SAMPLES == 0 && !watch->resting && !watch->drilled &&
        uplink_wants_training(history_has_job_change(&watch->history) ? JOB_START_ODDS : 1)) {
        const picket_Window window = history_window(&watch->history, HISTORY_SAMPLES);
        uplink_send(SPOOL_TRAINING, &(picket_Report){.has_training = true, .training = window});
    }
}

static void record(const struct watch *watch, struct mrt_verdict verdict)
{
    char line[ROWS_NUMBER_CHARS * (METRIC_COUNT + 1)];
    if (watch->record_fd >= 0) {
        struct text out = TEXT_IN(line);
        rows_history(&out, watch->ticker.time_ms, watch->sampler.frame, METRIC_COUNT);
        scribe_write(watch->record_fd, line, out.length);
    }
    if (watch->scores_fd >= 0) {
        struct text out = TEXT_IN(line);
        rows_score(&out, watch->scorer->detector, verdict);
        scribe_write(watch->scores_fd, line, out.length);
    }
}

/* A host that is off is normal, and is neither scored nor learned from. */
static const float *frame_to_judge(struct watch *watch)
{
    static float blank[METRIC_COUNT];
    watch->resting = host_is_off() ? SETTLING_SAMPLES : watch->resting - (watch->resting > 0);
    for (size_t i = 0; watch->resting && i < METRIC_COUNT; i++)
        blank[i] = NAN;
    return watch->resting ? blank : watch->sampler.frame;
}

static void tick(struct watch *watch)
{
    const struct sampler *sampler = &watch->sampler;
    read_sources(watch);
    const float *frame = frame_to_judge(watch);
    history_add(&watch->history, watch->ticker.time_ms, sampler->job, frame);
    if (watch->has_trainer && !watch->drill)
        swap_model(watch);

    /* The roster's keys are odd. */
    const uint32_t job = watch->drill_job ? 2 * watch->drill_job : sampler->job;
    watch->scorer->drill = watch->drill;
    const struct mrt_verdict verdict =
        scorer_step(watch->scorer, watch->ticker.time_ms, job, frame);
    anomaly_follow(&watch->anomaly, watch->scorer, frame, verdict);
    if (sampler->slow)
        findings_expire();
    if (publish(watch, verdict) && watch->has_trainer)
        uplink_send(SPOOL_STATUS, &(picket_Report){0});
    if (report_findings(watch) || sampler->slow || watch->history.count == 1)
        textfile_refresh(sampler->frame);
    report_samples(watch, verdict.score);
    record(watch, verdict);
}

void watch_run(struct watch *watch, uint64_t count)
{
    read_sources(watch); /* so that the status is right at once */
    report_findings(watch);
    if (!ticker_wait(&watch->ticker))
        return;
    read_sources(watch); /* so that the first rates span a whole interval */
    while ((!count || watch->history.count < count) && ticker_wait(&watch->ticker))
        tick(watch);
}
