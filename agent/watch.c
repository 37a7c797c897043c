#include "agent/watch.h"

#include <math.h>

#include "agent/scribe.h"
#include "agent/status.h"
#include "agent/uplink/uplink.h"
#include "proto/host/log.h"
#include "proto/rows.h"

_Static_assert(2 * ANOMALY_SIDE_SAMPLES <= HISTORY_SAMPLES, "a flagged window fits the history");

static void read_sources(struct watch *watch)
{
    const uint32_t changed = sampler_read(&watch->sampler, clock_ns(CLOCK_MONOTONIC));
    if (!changed)
        return;
    sampler_log_health(&watch->sampler, changed);
    memcpy(status_lock()->sources, watch->sampler.health, sizeof watch->sampler.health);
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
    scorer_announce(fresh, watch->ticker.interval_ms);
}

static picket_State judge(const struct watch *watch, const float *frame, struct mrt_verdict verdict)
{
    bool blind = true;
    for (size_t i = 0; blind && i < METRIC_COUNT; i++)
        blind = isnan(frame[i]);
    const bool watching = watch->scorer->detector->stage == MRT_WATCHING;
    if (verdict.alert || blind || (watching && isnan(verdict.score)))
        return picket_State_STATE_SUSPECT; /* a node that cannot be read is not known to be well */
    return watching ? picket_State_STATE_OK : picket_State_STATE_WARMING;
}

/* Returns whether the trainer should hear of it before the next summary. */
static bool publish(const struct watch *watch, picket_State state, struct mrt_verdict verdict,
                    bool finding_changed)
{
    struct status *status = status_lock();
    const picket_State before = status->summary.state;
    const bool swapped = status->summary.model != watch->scorer->model.id;
    status->tick_wall_ms = watch->ticker.time_ms;
    status->tick_steady_ms = watch->ticker.steady_ns / 1000000;
    status->ticks = watch->history.count;
    status->missed_ticks = watch->ticker.missed;
    status->threshold = verdict.threshold;
    status->summary.state = state;
    status->summary.score = verdict.score;
    status->summary.model = watch->scorer->model.id;
    if (finding_changed) {
        status->finding_count = watch->anomaly.open;
        status->findings[0] = watch->anomaly.finding;
    }
    status_unlock();
    const bool warmed = before == picket_State_STATE_WARMING && state == picket_State_STATE_OK;
    if (warmed && !swapped && watch->history.count > 1)
        log_line("warmed up; watching");
    return swapped || warmed;
}

static void report(struct watch *watch, const float *frame, float score, struct anomaly_news news)
{
    if (news.due) {
        picket_Report message = {.has_finding = true, .finding = watch->anomaly.finding};
        message.finding.has_window = news.window_samples != 0;
        message.finding.window = history_window(&watch->history, news.window_samples);
        uplink_send(SPOOL_FINDING, &message);
    }
    const picket_Summary *summary =
        summary_add(&watch->summary, watch->ticker.time_ms, frame, score);
    if (summary)
        uplink_send(SPOOL_SUMMARY, &(picket_Report){.has_summary = true, .summary = *summary});
    if (watch->history.count % HISTORY_SAMPLES == 0 && uplink_wants_training()) {
        const picket_Window window = history_window(&watch->history, HISTORY_SAMPLES);
        uplink_send(SPOOL_TRAINING, &(picket_Report){.has_training = true, .training = window});
    }
}

static void record(const struct watch *watch, const float *frame, struct mrt_verdict verdict)
{
    char line[ROWS_NUMBER_CHARS * (METRIC_COUNT + 1)];
    if (watch->record_fd >= 0) {
        struct text out = TEXT_IN(line);
        rows_history(&out, watch->ticker.time_ms, frame, METRIC_COUNT);
        scribe_write(watch->record_fd, line, out.length);
    }
    if (watch->scores_fd >= 0) {
        struct text out = TEXT_IN(line);
        rows_score(&out, watch->scorer->detector, verdict);
        scribe_write(watch->scores_fd, line, out.length);
    }
}

static void tick(struct watch *watch)
{
    float frame[METRIC_COUNT];
    read_sources(watch);
    sampler_frame(&watch->sampler, frame);
    history_add(&watch->history, watch->ticker.time_ms, frame);
    if (watch->has_trainer)
        swap_model(watch);

    const struct mrt_verdict verdict = scorer_step(watch->scorer, watch->ticker.time_ms, frame);
    const struct anomaly_news news = anomaly_follow(&watch->anomaly, watch->scorer, verdict);
    const bool newsworthy = publish(watch, judge(watch, frame, verdict), verdict, news.changed);
    if (watch->has_trainer) {
        if (newsworthy)
            uplink_send(SPOOL_STATUS, &(picket_Report){0});
        report(watch, frame, verdict.score, news);
    }
    record(watch, frame, verdict);
}

void watch_run(struct watch *watch, uint64_t count)
{
    read_sources(watch); /* so that the status is right at once */
    if (!ticker_wait(&watch->ticker))
        return;
    read_sources(watch); /* so that the first rates span a whole interval */
    while ((!count || watch->history.count < count) && ticker_wait(&watch->ticker))
        tick(watch);
}
