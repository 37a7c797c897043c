#include "agent/scoring/playback.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/cells.h"
#include "common/log.h"

#define REMEDY "give a file as `picket-agent record` wrote it; `picket replay` reads other history"

struct playback {
    const struct mrt_model *model;
    playback_visitor *visit;
    void *context;
    size_t width;                    /* of the heading; 0 until that is read */
    size_t columns[MRT_MAX_METRICS]; /* of each of the model's metrics; 0 if it has none */
    int64_t time_ms;                 /* of the row before */
};

static bool take_heading(struct playback *playback, const struct row *row, struct error *err)
{
    const struct mrt_model *model = playback->model;
    const char *name = model->names;
    size_t found = 0;
    for (size_t metric = 0; metric < model->metrics; metric++, name = mrt_next_name(name)) {
        for (size_t column = 1; column < row->count; column++) {
            if (strcasecmp(name, row->cells[column]) != 0)
                continue;
            if (playback->columns[metric])
                return FAIL(err, REMEDY, "two columns have the same name");
            playback->columns[metric] = column;
            found++;
        }
    }
    if (found && found < model->metrics)
        log_line("warning: the file lacks %zu of the model's metrics, which count as missing",
                 model->metrics - found);
    playback->width = row->width;
    return found || FAIL(err, REMEDY, "no column is one of the model's metrics");
}

/* A reading that is missing becomes NaN. */
static bool read_number(const char *cell, double *number)
{
    char *end;
    *number = strtod(cell, &end);
    if (end == cell || !isfinite(*number))
        *number = NAN;
    return !*end || strcasecmp(cell, "null") == 0;
}

static bool take_sample(struct playback *playback, const struct row *row, struct error *err)
{
    double number;
    if (!read_number(row->cells[0], &number) || !(number >= 0 && number < 1e11))
        return FAIL(err, REMEDY, "the time is not in Unix seconds");
    const int64_t time_ms = (int64_t)(number * 1e3 + 0.5);
    if (time_ms <= playback->time_ms)
        return FAIL(err, REMEDY, "the time is no later than the one before");
    if (row->width != playback->width)
        return FAIL(err, REMEDY, "the row has another number of cells than the heading");
    float values[MRT_MAX_METRICS];
    for (size_t metric = 0; metric < playback->model->metrics; metric++) {
        const size_t column = playback->columns[metric];
        if (!read_number(column ? row->cells[column] : "", &number))
            return FAIL(err, REMEDY, "a cell is not a number");
        values[metric] = (float)number;
    }
    playback->time_ms = time_ms;
    playback->visit(playback->context, time_ms, values);
    return true;
}

static enum visit take_row(void *context, const struct row *row, struct error *err)
{
    struct playback *playback = context;
    const bool ok =
        playback->width ? take_sample(playback, row, err) : take_heading(playback, row, err);
    return ok ? VISIT_ON : VISIT_FAILED;
}

bool playback_read(const char *path, const struct mrt_model *model, playback_visitor *visit,
                   void *context, struct error *err)
{
    struct playback playback = {model, visit, context, .time_ms = -1};
    const bool ok = strcmp(path, "-") == 0
                        ? cells_read_file(stdin, path, ',', take_row, &playback, err)
                        : cells_read(path, ',', take_row, &playback, err);
    return ok && (playback.width || FAIL(err, REMEDY, "%.300s is empty", path));
}
