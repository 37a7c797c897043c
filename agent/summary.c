#include "agent/summary.h"

#include "model_rt/maths.h"
#include "proto/wire.h"

static void restart(struct summary *summary, int64_t time_ms)
{
    summary->message = (picket_Summary){
        .start_ms = time_ms,
        .mean = {summary->mean, sizeof summary->mean},
        .min = {summary->min, sizeof summary->min},
        .max = {summary->max, sizeof summary->max},
        .max_score = MRT_MISSING,
    };
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        summary->counts[i] = 0;
        summary->mean[i] = summary->min[i] = summary->max[i] = MRT_MISSING;
    }
}

const picket_Summary *summary_add(struct summary *summary, int64_t time_ms, const float *frame,
                                  float score)
{
    picket_Summary *message = &summary->message;
    if (message->samples % WIRE_SUMMARY_SAMPLES == 0)
        restart(summary, time_ms);
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        if (!mrt_known(frame[i]))
            continue;
        const float mean = summary->counts[i]++ ? summary->mean[i] : frame[i];
        summary->mean[i] = mean + (frame[i] - mean) / (float)summary->counts[i];
        summary->min[i] = mrt_min(summary->min[i], frame[i]);
        summary->max[i] = mrt_max(summary->max[i], frame[i]);
    }
    if (mrt_known(score))
        message->max_score = mrt_max(message->max_score, score);
    message->end_ms = time_ms;
    return ++message->samples == WIRE_SUMMARY_SAMPLES ? message : NULL;
}
