/* The CSV rows that both programs write: history, and scores. */
#ifndef PROTO_ROWS_H
#define PROTO_ROWS_H

#include "common/text.h"
#include "model_rt/detect/detector.h"

#define ROWS_SCORE_HEADER "timestamp,score,alert,pattern,metrics\n"

enum { ROWS_NUMBER_CHARS = 20 }; /* room for a time or a value, with its comma */

/* `names` is a run of `count` names. */
void rows_history_header(struct text *out, const char *names, size_t count);

/* Nine digits, so that reading the row gives the same floats. */
void rows_history(struct text *out, int64_t time_ms, const float *values, size_t count);

/* The verdict that `detector` has just given. */
void rows_score(struct text *out, const struct mrt_detector *detector, struct mrt_verdict verdict);

#endif
