/* Metrics' units, and their values in words that an operator takes in at a glance. */
#ifndef PROTO_UNITS_H
#define PROTO_UNITS_H

#include "common/text.h"

enum metric_unit {
    UNIT_NONE,
    UNIT_RATIO,
    UNIT_BYTES,
    UNIT_BYTES_PER_SECOND,
    UNIT_PER_SECOND,
    UNIT_CELSIUS,
    UNIT_WATTS,
    UNIT_HERTZ,
    UNIT_RPM,
    UNIT_SECONDS,
};

/* For a metric that is known only by its name, as in history. */
enum metric_unit unit_of_name(const char *metric);

/* 1.21 GiB, 35%, 15.2k/s. */
void describe_value(struct text *out, enum metric_unit unit, float value);

/* "memory_anon_bytes is 1.21 GiB, expected 210 MiB", and the difference if rounding hides it. */
void describe_cause(struct text *out, const char *metric, enum metric_unit unit, float observed,
                    float expected);

#endif
