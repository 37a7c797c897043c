/* Metrics' values in words that an operator takes in at a glance. */
#ifndef PROTO_DESCRIBE_H
#define PROTO_DESCRIBE_H

#include "common/text.h"

/* In the unit that the metric's name implies: 1.21 GiB, 35%, 15.2k/s. */
void describe_value(struct text *out, const char *metric, float value);

/* "memory_anon_bytes is 1.21 GiB, expected 210 MiB", and the difference if rounding hides it. */
void describe_cause(struct text *out, const char *metric, float observed, float expected);

#endif
