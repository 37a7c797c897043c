/* Reads a recording back, a row at a time. The trainer reads history in many more dialects. */
#ifndef AGENT_SCORING_PLAYBACK_H
#define AGENT_SCORING_PLAYBACK_H

#include <stdio.h>

#include "model_rt/format/model.h"

/* Starts zeroed. */
struct playback {
    int64_t time_ms;
    float *values; /* in the model's order */
    bool failed;

    const char *path;
    FILE *file;
    char *line;
    unsigned line_number;
    size_t metrics, columns;
    uint16_t *places; /* of each column after the time, in `values`; `metrics` for none */
};

bool playback_open(struct playback *playback, const char *path, const struct mrt_model *model,
                   struct error *err);

/* False at the end, or if it has `failed`. */
bool playback_next(struct playback *playback, struct error *err);

void playback_close(struct playback *playback);

#endif
