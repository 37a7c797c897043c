/* Reads a recording back, a row at a time. The trainer reads history in many more dialects. */
#ifndef AGENT_SCORING_PLAYBACK_H
#define AGENT_SCORING_PLAYBACK_H

#include "model_rt/format/model.h"

/* `values` are in the model's order, with NaN for what is missing. */
typedef void playback_visitor(void *context, int64_t time_ms, const float *values);

/* A path of "-" is stdin. */
bool playback_read(const char *path, const struct mrt_model *model, playback_visitor *visit,
                   void *context, struct error *err);

#endif
