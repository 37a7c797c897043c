/* The detector's constants. Those that a model carries are in mrt_default_tuning. Lengths are in
 * samples. docs/detection.md says how they were chosen. */
#ifndef MODEL_RT_DETECT_TUNING_H
#define MODEL_RT_DETECT_TUNING_H

#include <stdint.h>

/* A node without a baseline learns its own over so many samples. */
enum { MRT_WARM_UP_SAMPLES = 120 };

/* ---- What lasts ---- */

/* A deviation is judged over a window of this much time, within these bounds. */
enum { MRT_WINDOW_MS = 25 * 60 * 1000, MRT_LEAST_WINDOW = 5, MRT_MOST_WINDOW = 31 };

/* Odd, so that it has a middle. */
static inline uint32_t mrt_window_samples(uint32_t interval_ms)
{
    const uint32_t fitting = MRT_WINDOW_MS / interval_ms | 1;
    return fitting < MRT_LEAST_WINDOW  ? MRT_LEAST_WINDOW
           : fitting > MRT_MOST_WINDOW ? MRT_MOST_WINDOW
                                       : fitting;
}

/* An alert opens once its window has been high for a third of its length. It closes after four
 * thirds of that below this share of the threshold. */
#define MRT_CALM_SHARE 0.8F

/* A fault that is back within so many times the calm that closed it will take that many times as
 * much calm to close again, up to a bound. */
enum { MRT_RELAPSE_FACTOR = 3, MRT_MOST_PATIENCE = 27 };

/* ---- Responses and overhead ---- */

/* A limit is never less than so many noise floors. Where none was learned, it is the second. */
#define MRT_LEAST_LIMIT 2.5F
#define MRT_UNLEARNED_LIMIT 10.0F

/* Time per request has a long tail, so only what is over this many times the expected counts. */
#define MRT_LATENCY_SLACK 3.0F

/* Heat lags behind load, so the predictor also reads each input's average over about so long. */
enum { MRT_LAG_MS = 60 * 1000, MRT_MOST_LAG = 60 };

/* ---- Sources that stop ---- */

/* Only a metric that has come for so many windows on end can be missed. */
enum { MRT_STEADY_WINDOWS = 2 };

/* ---- The range of demand ---- */

/* A demand is unusual when it stays so many widths of its range outside that range. */
#define MRT_RANGE_LIMIT 1.5F

/* A range is at least this share of the metric's scale wide. */
#define MRT_LEAST_WIDTH 0.1F

/* ---- Patterns ---- */

/* Being unlike every known job takes a score to this share of the threshold at most. */
#define MRT_NOVELTY_SHARE 0.45F

/* In deviations: a job whose first samples are further from a pattern does not match it. */
#define MRT_WORST_FIT 1.25F

/* A notice ends after this long. */
enum { MRT_NOTICE_MS = 45 * 60 * 1000 };

/* After so many jobs in a row that were too short to describe, the job records are set aside. */
enum { MRT_MOST_SHORT_JOBS = 4 };

/* An alert that has been open for longer than both of these is overdue: the baseline then drifts
 * faster, so that the alert cannot hide the next fault. */
enum { MRT_OVERDUE_SAMPLES = 50, MRT_OVERDUE_MS = 12 * 3600 * 1000 };

/* The pattern's variance counts as this many of the job's own samples. */
#define MRT_PRIOR_SAMPLES 16.0F

/* A change point: the recent mean has left the prefix's by this much, squared and per channel. */
#define MRT_CHANGE_SIZE 0.3F
enum { MRT_CHANGE_SAMPLES = 4 };

/* ---- The node's baseline ---- */

enum {
    MRT_MATURE_SAMPLES = 2000,     /* one that it warmed up itself only drifts after these */
    MRT_ROBUST_UPDATE_AFTER = 100, /* samples; before that, a distance means little */
    MRT_DRIFT_STRIDE = 3, /* covariances drift on one sample in this many, which saves time */
};

/* The variance granted to a metric that turns up after the warm-up, until drift learns better. */
#define MRT_NEWCOMER_VARIANCE 16.0F

/* A sample teaches the level's covariance only as much as one at this squared distance would. At
 * full weight, a fault that grows slowly would explain itself away as it grew. */
#define MRT_DISTANCE_CAP 2.0F

/* The same holds for a residual above this, squared and per channel. */
#define MRT_ORDINARY_RESIDUAL 5.0F

/* The rate of drift and the cap on the distance while a change is overdue to be accepted. */
#define MRT_OVERDUE_DRIFT 0.02F
#define MRT_OVERDUE_DISTANCE_CAP 30.0F

/* ---- Explanations ---- */

/* A metric is worth naming with this share of the strongest one's blame, or with this much. */
#define MRT_WORTH_NAMING 0.15F
#define MRT_PLAINLY_OFF 25.0F

/* In squared deviations. A metric that is off by less at this moment would explain nothing. */
#define MRT_VISIBLE 0.05F

#endif
