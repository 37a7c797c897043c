#include "proto/units.h"

#include <string.h>

#include "model_rt/base/maths.h"

enum metric_unit unit_of_name(const char *metric)
{
    static const struct {
        const char *part;
        enum metric_unit unit;
    } parts[] = {
        {"_ratio", UNIT_RATIO},     {"_bytes", UNIT_BYTES},    {"_per_second", UNIT_PER_SECOND},
        {"_celsius", UNIT_CELSIUS}, {"_watts", UNIT_WATTS},    {"_hertz", UNIT_HERTZ},
        {"_rpm", UNIT_RPM},         {"_seconds", UNIT_SECONDS}};
    enum metric_unit unit = UNIT_NONE;
    for (size_t i = 0; unit == UNIT_NONE && i < sizeof parts / sizeof *parts; i++)
        if (strstr(metric, parts[i].part))
            unit = parts[i].unit;
    return unit == UNIT_BYTES && strstr(metric, "_per_second") ? UNIT_BYTES_PER_SECOND : unit;
}

void describe_value(struct text *out, enum metric_unit unit, float value)
{
    static const char *const of_bytes[] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB"};
    static const char *const of_counts[] = {"", "k", "M", "G", "T", "P"};
    const bool bytes = unit == UNIT_BYTES || unit == UNIT_BYTES_PER_SECOND;
    const bool rate = unit == UNIT_PER_SECOND || unit == UNIT_BYTES_PER_SECOND;
    if (unit == UNIT_RATIO) {
        const double percent = (double)mrt_abs(value) * 100;
        text_add(out, percent < 9.95 ? "%.2g%%" : "%.0f%%", percent);
        return;
    }
    if (unit == UNIT_SECONDS && mrt_abs(value) < 1) {
        text_add(out, "%.3g ms", (double)value * 1e3);
        return;
    }
    size_t power = 0;
    for (; mrt_abs(value) >= 999.5F && power < 5; power++)
        value /= bytes ? 1024.0F : 1000.0F;
    text_add(out, "%.3g%s%s", (double)value, bytes ? of_bytes[power] : of_counts[power],
             rate                   ? "/s"
             : unit == UNIT_SECONDS ? " s"
                                    : "");
}

void describe_cause(struct text *out, const char *metric, enum metric_unit unit, float observed,
                    float expected)
{
    text_add(out, "%s is ", metric);
    if (!mrt_known(observed)) {
        text_add(out, "missing, and was ");
        describe_value(out, unit, expected);
        return;
    }
    describe_value(out, unit, observed);
    text_add(out, ", expected ");
    describe_value(out, unit, expected);
    const float gap = mrt_abs(observed - expected);
    if (gap > 0 && (gap < 0.02F * mrt_abs(expected) || (unit == UNIT_RATIO && gap < 0.01F))) {
        text_add(out, " (");
        describe_value(out, unit, gap);
        text_add(out, observed > expected ? " over)" : " under)");
    }
}
