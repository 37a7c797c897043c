/* The CSV rows that both programs write: history, and scores. */
#ifndef PROTO_ROWS_H
#define PROTO_ROWS_H

#include "common/text.h"
#include "model_rt/detect/detector.h"

/* Every release's scores begin with the first of these. */
#define ROWS_SCORE_START "timestamp,score,alert,pattern,metrics"
#define ROWS_SCORE_HEADER ROWS_SCORE_START ",severity,diagnosis\n"

enum { ROWS_NUMBER_CHARS = 20 }; /* room for a time or a value, with its comma */

/* `names` is a run of `count` names. */
void rows_history_header(struct text *out, const char *names, size_t count);

/* Nine digits, so that reading the row gives the same floats. */
void rows_history(struct text *out, int64_t time_ms, const float *values, size_t count);

/* The verdict that `detector` has just given. */
void rows_score(struct text *out, const struct mrt_model *model,
                const struct mrt_detector *detector, const struct mrt_verdict *verdict);

#endif
