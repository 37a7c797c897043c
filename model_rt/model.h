/* The part of a model that the fleet shares: its metrics, its network and its scoring settings. */
#ifndef MODEL_RT_MODEL_H
#define MODEL_RT_MODEL_H

#include <stddef.h>
#include <stdint.h>

#include "model_rt/fault.h"

enum {
    MRT_MAX_METRICS = 512,
    MRT_MAX_LAYERS = 4,
    MRT_MAX_EXPERTS = 8,
    MRT_MAX_WINDOW = 64,
    MRT_ID_CHARS = 17, /* an ID in hexadecimal, with its terminator */
};

/* What is scored of a metric. A cache only ratchets up, so its level would hold an alert open
 * for good. */
enum mrt_kind { MRT_LEVEL, MRT_CHANGE };

struct mrt_shape {
    uint32_t metrics;
    uint32_t layers; /* 0 in the built-in detector, which has no network */
    uint32_t width, heads, experts, hidden;
    uint32_t window; /* samples that a token attends to, itself included */
};

struct mrt_tuning {
    float smoothing;     /* the newest sample's weight in the score */
    float level_weight;  /* the level's share of the squared score; the residual has the rest */
    float ridge;         /* added to each variance before whitening */
    float drift;         /* the newest sample's weight in a mature baseline */
    float sigmas;        /* the threshold, in deviations above the usual score */
    float min_threshold; /* for a node so quiet that its score barely varies */
    float close_ratio;   /* an alert closes below this share of the threshold */
    uint32_t open_after, close_after; /* samples */
};

/* y = scales * (weights * x) + biases, with one scale a row. */
struct mrt_linear {
    const int8_t *weights; /* in tiles: see kernel.h */
    const float *scales, *biases;
};

struct mrt_layer {
    struct mrt_linear qkv, mix, router, up[MRT_MAX_EXPERTS], down[MRT_MAX_EXPERTS];
};

/* Points into the bytes that it was read from. */
struct mrt_model {
    uint64_t id;      /* 0 in the built-in detector */
    uint64_t samples; /* how many it was trained from */
    uint32_t interval_ms;
    struct mrt_shape shape;
    struct mrt_tuning tuning;
    uint32_t names_bytes;
    const char *names;    /* each metric's name and a NUL */
    const uint8_t *kinds; /* enum mrt_kind */
    const float *scales;  /* the least scale for a node that warms up by itself */
    const float *carry;   /* how much of a metric's last value goes straight to its prediction */
    struct mrt_linear embed, head;
    struct mrt_layer layers[MRT_MAX_LAYERS];
};

extern const struct mrt_tuning mrt_default_tuning;
struct mrt_shape mrt_default_shape(size_t metrics);

bool mrt_model_read(struct mrt_model *model, const void *part, size_t size, struct fault *why);

/* Returns the part's size. With a null `out` it only measures. */
size_t mrt_model_write(const struct mrt_model *model, void *out);

/* The name after `name`, in a run of names such as mrt_model.names. */
const char *mrt_next_name(const char *name);
const char *mrt_model_name(const struct mrt_model *model, size_t metric);

void mrt_format_id(uint64_t id, char text[MRT_ID_CHARS]);

/* Whether samples `interval_ms` apart are within a tenth of the pace that the model learned. */
bool mrt_model_suits(const struct mrt_model *model, int64_t interval_ms, struct fault *why);

#endif
