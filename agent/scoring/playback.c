#include "agent/scoring/playback.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/files.h"
#include "common/log.h"
#include "common/text.h"

#define REMEDY "give a file as `picket-agent record` wrote it; `picket replay` reads other history"

enum { LINE_BYTES = 1 << 18, MOST_COLUMNS = 2 * MRT_MAX_METRICS };

static bool fail(struct playback *playback, struct error *err, const char *cause)
{
    error_set(err, REMEDY, "%s", cause);
    error_at_line(err, playback->path, playback->line_number);
    playback->failed = true;
    return false;
}

/* The next that is not blank. A NUL would pass for the line's end, so that is looked for too. */
static char *next_line(struct playback *playback, struct error *err)
{
    for (int c = 0; c != EOF;) {
        size_t length = 0;
        playback->line_number++;
        while ((c = getc(playback->file)) > 0 && c != '\n' && c != '\r' && length < LINE_BYTES - 1)
            playback->line[length++] = (char)c;
        playback->line[length] = '\0';
        if (c == '\r' && (c = getc(playback->file)) != '\n' && ungetc(c, playback->file) != EOF)
            c = '\n';
        if (ferror(playback->file))
            return playback->failed = !FAIL_FILE(err, "read", playback->path), NULL;
        if (c != '\n' && c != EOF)
            return fail(playback, err, "the line is over 256 KiB, or is not text"), NULL;
        if (*text_trim(playback->line))
            return playback->line;
    }
    return NULL;
}

/* Takes a cell off `*at`, which is null after the last. */
static char *next_cell(char **at)
{
    char *const cell = *at, *from = cell, *to = cell;
    for (bool quoted = false; *from && (quoted || *from != ','); from++) {
        if (*from != '"' || (quoted && from[1] == '"' && from++))
            *to++ = *from;
        else
            quoted = !quoted;
    }
    *at = *from ? from + 1 : NULL;
    *to = '\0';
    return text_trim(cell);
}

bool playback_open(struct playback *playback, const char *path, const struct mrt_model *model,
                   struct error *err)
{
    playback->path = path;
    playback->metrics = model->metrics;
    playback->time_ms = -1;
    playback->file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    if (!playback->file || !(playback->line = malloc(LINE_BYTES)) ||
        !(playback->places = malloc(MOST_COLUMNS * sizeof *playback->places)) ||
        !(playback->values = malloc((model->metrics + 1) * sizeof *playback->values)))
        return FAIL_FILE(err, "read", path);
    char *at = next_line(playback, err);
    if (!at)
        return !playback->failed && fail(playback, err, "the file is empty");
    size_t found = 0;
    for (next_cell(&at); at && playback->columns < MOST_COLUMNS;) {
        const char *heading = next_cell(&at), *name = model->names;
        uint16_t place = 0;
        for (; place < model->metrics && strcasecmp(name, heading) != 0; place++)
            name = mrt_next_name(name);
        for (size_t i = 0; place < model->metrics && i < playback->columns; i++)
            if (playback->places[i] == place)
                return fail(playback, err, "two columns have the same name");
        playback->places[playback->columns++] = place;
        found += place < model->metrics;
    }
    if (found && found < model->metrics)
        log_line("warning: the file lacks %zu of the model's metrics, which count as missing",
                 model->metrics - found);
    return found || fail(playback, err, "no column is one of the model's metrics");
}

static bool read_number(const char *cell, double *number)
{
    char *end;
    *number = text_to_decimal(cell, &end);
    if (end == cell)
        *number = NAN;
    return !*end || !strcasecmp(cell, "null") || !strcasecmp(cell, "nan");
}

bool playback_next(struct playback *playback, struct error *err)
{
    char *at = next_line(playback, err);
    double number;
    if (!at)
        return false;
    if (!read_number(next_cell(&at), &number) || !(number >= 0 && number < 1e11))
        return fail(playback, err, "the time is not in Unix seconds");
    const int64_t time_ms = (int64_t)(number * 1e3 + 0.5);
    if (time_ms <= playback->time_ms)
        return fail(playback, err, "the time is no later than the one before");
    playback->time_ms = time_ms;
    for (size_t i = 0; i < playback->metrics; i++)
        playback->values[i] = NAN;
    size_t column = 0;
    for (; at && column < playback->columns; column++) {
        if (!read_number(next_cell(&at), &number) && playback->places[column] < playback->metrics)
            return fail(playback, err, "a cell is not a number");
        playback->values[playback->places[column]] = (float)number;
    }
    return (!at && column == playback->columns) ||
           fail(playback, err, "the row has another number of cells than the heading");
}

void playback_close(struct playback *playback)
{
    if (playback->file)
        fclose(playback->file);
    free(playback->line);
    free(playback->places);
    free(playback->values);
}
