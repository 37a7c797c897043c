/* How the trainer writes values as JSON. */
#ifndef TRAINER_UTIL_JSON_H
#define TRAINER_UTIL_JSON_H

#include <jansson.h>
#include <stdint.h>

enum { JSON_LINE = JSON_COMPACT | JSON_REAL_PRECISION(15) };

/* To the digits that a float has; null if it is not finite. */
json_t *json_float(double number);

/* Null if it is empty. Text that is not UTF-8, as a history's names may be, is mended. */
json_t *json_text(const char *text);

/* Unix seconds. */
json_t *json_time(int64_t unix_ms);

/* Null for 0. */
json_t *json_model_id(uint64_t id);

#endif
