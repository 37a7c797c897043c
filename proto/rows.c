#include "proto/rows.h"

#include "model_rt/base/maths.h"
#include "proto/diagnosis.h"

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

void rows_score(struct text *out, const struct mrt_model *model,
                const struct mrt_detector *detector, const struct mrt_verdict *verdict)
{
    text_add_seconds(out, verdict->time_ms);
    add_value(out, verdict->score);
    text_add(out, verdict->pattern ? ",%d,%u," : ",%d,general,", verdict->alert, verdict->pattern);
    if (!verdict->alert) {
        text_add(out, ",,\n");
        return;
    }
    const struct mrt_explanation why = mrt_detector_explain(detector, verdict->leading);
    const char *names[MRT_MAX_CAUSES];
    for (size_t i = 0; i < why.count; i++)
        names[i] = mrt_model_name(model, why.causes[i].metric);
    add_names(out, names, why.count);
    text_add(out, ",%s,%s\n", verdict->warning ? "warning" : "notice",
             diagnose(verdict->leading, &verdict->terms[verdict->leading])->name);
}
