/* The part of a model that the fleet shares: its metrics, its patterns and its scoring settings. */
#ifndef MODEL_RT_FORMAT_MODEL_H
#define MODEL_RT_FORMAT_MODEL_H

#include <stddef.h>
#include <stdint.h>

#include "common/error.h"
#include "model_rt/format/meaning.h"
#include "model_rt/nn/network.h"

enum {
    MRT_MAX_METRICS = 4096,
    MRT_MAX_PATTERNS = 9,  /* the general one, and eight kinds of job */
    MRT_FEATURES = 5,      /* of each channel, to describe how a job begins */
    MRT_MAX_INPUTS = 64,   /* of the predictor of responses, */
    MRT_MAX_OUTPUTS = 128, /* and the responses that it predicts */
    MRT_ID_CHARS = 17,     /* an ID in hexadecimal, with its terminator */
};

/* What is scored of a metric. A cache only ratchets up, so its level would hold an alert open
 * for good. */
enum mrt_kind { MRT_LEVEL, MRT_CHANGE };

/* A node is scored in one way when its jobs are known, and in another when they are not. */
enum mrt_mode { MRT_WITHOUT_JOBS, MRT_WITH_JOBS, MRT_MODES };

struct mrt_alert_rule {
    float close_ratio;                /* a sample is calm below this share of the threshold */
    uint32_t open_after, close_after; /* samples */
};

/* Of the patterns' term. A new setting goes at the end: a file without it gets its default. */
struct mrt_tuning {
    float fast, slow;              /* the newest sample's weight in the score's two averages */
    float slow_share[MRT_MODES];   /* of the score */
    float level_weight[MRT_MODES]; /* the level's share of a sample's score; the rest is the
                                      residual's */
    float level_ridge, residual_ridge, job_ridge; /* added to variances */
    float drift;                 /* the newest sample's weight in a mature baseline */
    float thresholds[MRT_MODES]; /* for a node that has none of its own */
    float sigmas;                /* raises that one to so many deviations above its usual score */
    struct mrt_alert_rule alerts[MRT_MODES];
};

/* A kind of job. Pattern 0 is the general one, of all samples, which no job is matched to. */
struct mrt_pattern {
    uint32_t samples;    /* that it was learned from */
    float radius;        /* a job whose features lie further from the centre does not match */
    const float *centre; /* [channels][MRT_FEATURES] */
    /* For each channel: */
    const float *mean, *variance;
    const float *within;  /* the variance about a job's own first samples */
    const float *weights; /* lower for a jumpy channel; their mean is 1 */
    struct mrt_network network;
};

/* The network that says what the machine should answer to a sample's demand. It reads each input
 * twice: as it is, and as its recent average. Its output is direct + down(relu(up)). */
struct mrt_predictor {
    uint32_t inputs, outputs, hidden; /* all 0 if there is none */
    /* For each input, and then each output: */
    const uint16_t *metrics;
    const float *centers, *scales;
    const float *lows, *highs; /* of each input: it says nothing of a load that it never saw */
    struct mrt_linear direct, up, down;
};

/* Points into the bytes that it was read from. */
struct mrt_model {
    uint64_t id;      /* 0 in the built-in detector */
    uint64_t samples; /* that it was first trained from, before any update */
    uint32_t interval_ms;
    uint32_t metrics, pattern_count, names_bytes;
    struct mrt_shape shape;
    struct mrt_tuning tuning;
    float false_alerts;  /* a node-day, that its thresholds were set for; 0 if that is not known */
    uint64_t calibrated; /* the held-back samples that they were set on */

    /* For each metric: */
    const char *names;    /* its name and a NUL */
    const uint8_t *kinds; /* enum mrt_kind */
    const uint8_t *channels;
    const int8_t *signs;           /* -1 if it moves against its channel, otherwise 1 */
    const float *centers, *scales; /* the fleet's, for a node that warms up by itself */

    struct mrt_meaning meanings[MRT_MAX_METRICS];
    /* These four are null in a model that has learned none. */
    const float *usual;  /* a response's or an overhead's level, less what is predicted of it */
    const float *limits; /* how far from that it may stay */
    const float *lows, *highs; /* a demand's range */

    struct mrt_predictor predictor;
    const float *noise;          /* for each channel, a variance that is never worth an alert */
    const float *feature_scales; /* [channels][MRT_FEATURES] */
    struct mrt_pattern patterns[MRT_MAX_PATTERNS];
};

extern const struct mrt_tuning mrt_default_tuning;
struct mrt_shape mrt_default_shape(size_t channels);

/* A part of version 1 is converted: its roles are guessed from its names. */
bool mrt_model_read(struct mrt_model *model, const void *part, size_t size, struct error *err);

/* Returns the part's size. With a null `out` it only measures. */
size_t mrt_model_write(const struct mrt_model *model, void *out);

/* The name after `name`, in a run of names such as mrt_model.names. */
const char *mrt_next_name(const char *name);
const char *mrt_model_name(const struct mrt_model *model, size_t metric);

bool mrt_model_has_role(const struct mrt_model *model, enum mrt_role role);

void mrt_format_id(uint64_t id, char text[MRT_ID_CHARS]);

/* Whether samples `interval_ms` apart are within a tenth of the pace that the model learned. */
bool mrt_model_suits(const struct mrt_model *model, int64_t interval_ms, struct error *err);

#endif
