#include "proto/describe.h"

#include <string.h>

#include "model_rt/base/maths.h"

void describe_value(struct text *out, const char *metric, float value)
{
    static const char *const byte_units[] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB"};
    static const char *const count_units[] = {"", "k", "M", "G", "T", "P"};
    const bool bytes = strstr(metric, "_bytes") != NULL;
    if (strstr(metric, "_ratio")) {
        text_add(out, "%.0f%%", (double)mrt_abs(value) * 100);
        return;
    }
    size_t unit = 0;
    for (; mrt_abs(value) >= 999.5F && unit < 5; unit++)
        value /= bytes ? 1024.0F : 1000.0F;
    text_add(out, "%.3g%s%s", (double)value, bytes ? byte_units[unit] : count_units[unit],
             strstr(metric, "_per_second") ? "/s" : "");
}

void describe_cause(struct text *out, const char *metric, float observed, float expected)
{
    text_add(out, "%s is ", metric);
    describe_value(out, metric, observed);
    text_add(out, ", expected ");
    describe_value(out, metric, expected);
    if (observed != expected && mrt_abs(observed - expected) < 0.02F * mrt_abs(expected)) {
        text_add(out, " (");
        describe_value(out, metric, mrt_abs(observed - expected));
        text_add(out, observed > expected ? " over)" : " under)");
    }
}
