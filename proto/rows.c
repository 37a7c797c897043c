#include "proto/rows.h"

#include "model_rt/base/maths.h"

/* Joins names into one cell that a spreadsheet shows as text and never runs as a formula. */
static void add_names(struct text *out, const char *const *names, size_t count)
{
    bool quoted = false;
    for (size_t i = 0; i < count; i++)
        quoted |= strpbrk(names[i], ",\"\r\n") != NULL;
    text_add(out, "%s", quoted ? "\"" : "");
    for (size_t i = 0; i < count; i++) {
        text_add(out, "%s%s", i ? ";" : "", strspn(names[i], "=+-@\t\r") ? "'" : "");
        for (const char *c = names[i]; *c; c++)
            text_add(out, *c == '"' ? "\"%c" : "%c", *c);
    }
    text_add(out, "%s", quoted ? "\"" : "");
}

static void add_value(struct text *out, float value)
{
    if (mrt_known(value))
        text_add(out, ",%.9g", (double)value);
    else
        text_add(out, ",");
}

void rows_history_header(struct text *out, const char *names, size_t count)
{
    text_add(out, "timestamp");
    for (size_t i = 0; i < count; i++, names = mrt_next_name(names)) {
        text_add(out, ",");
        add_names(out, &names, 1);
    }
    text_add(out, "\n");
}

void rows_history(struct text *out, int64_t time_ms, const float *values, size_t count)
{
    text_add_seconds(out, time_ms);
    for (size_t i = 0; i < count; i++)
        add_value(out, values[i]);
    text_add(out, "\n");
}

void rows_score(struct text *out, const struct mrt_detector *detector, struct mrt_verdict verdict)
{
    text_add_seconds(out, detector->time_ms);
    add_value(out, verdict.score);
    text_add(out, detector->pattern ? ",%d,%u," : ",%d,general,", verdict.alert, detector->pattern);
    if (verdict.alert) {
        struct mrt_cause causes[MRT_MAX_CAUSES];
        const char *names[MRT_MAX_CAUSES];
        const size_t count = mrt_detector_explain(detector, causes);
        for (size_t i = 0; i < count; i++)
            names[i] = mrt_model_name(detector->model, causes[i].metric);
        add_names(out, names, count);
    }
    text_add(out, "\n");
}
