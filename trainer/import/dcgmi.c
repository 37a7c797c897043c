#include "trainer/import/dcgmi.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "common/files.h"
#include "common/text.h"
#include "trainer/import/input.h"
#include "trainer/import/layout.h"
#include "trainer/import/numbers.h"

/* The kinds of entity, as dcgmi/DeviceMonitor.cpp of NVIDIA's DCGM prints them. */
static const struct {
    const char *word, *label;
} entities[] = {{"GPU", "gpu"},   {"GPU-I", "gpu_instance"}, {"GPU-CI", "compute_instance"},
                {"vGPU", "vgpu"}, {"Switch", "switch"},      {"CPU", "cpu"}};

struct import {
    struct importer *importer;
    const struct history_file *file;
    struct time_reader times;
    struct head header; /* from the first field's name on */
    json_t *in_round;   /* the entities that the round in hand has had */
    int64_t time_ms;    /* of that round */
    int64_t rounds, all_rounds, end_ms;
    bool counting; /* the first pass, which a log without times needs */
};

/* Returns the label of the row's entity, or null, and where in the row that is. */
static const char *find_entity(const struct row *row, size_t *at)
{
    for (*at = 0; *at + 1 < row->count; ++*at)
        for (size_t i = 0; i < sizeof entities / sizeof *entities; i++)
            if (strcmp(row->cells[*at], entities[i].word) == 0 &&
                number_is_index(row->cells[*at + 1]))
                return entities[i].label;
    return NULL;
}

static bool take_header(struct import *import, const struct row *row)
{
    for (size_t i = 0; i < row->count; i++) {
        if (strcmp(row->cells[i] + (row->cells[i][0] == '#'), "Entity") == 0) {
            head_clear(&import->header);
            head_add(&import->header, &(struct row){row->cells + i + 1, row->count - i - 1});
            return true;
        }
    }
    return false;
}

static bool read_time(struct import *import, const struct row *row, size_t words, struct error *err)
{
    const int64_t interval_ms = import->importer->hints->interval_ms;
    if (!words) {
        import->time_ms = import->end_ms - (import->all_rounds - import->rounds) * interval_ms;
        return (interval_ms && clock_is_plausible(import->time_ms)) ||
               FAIL(err,
                    "give its -d as --interval, and the log ends when the file last changed; or "
                    "record it through `ts %.s`",
                    "dcgmi dmon has written no times");
    }
    struct cell_copy moment;
    struct text out = TEXT_IN(moment.text);
    for (size_t i = 0; i < words; i++)
        text_add(&out, "%s%s", i ? " " : "", row->cells[i]);
    while (out.length && strchr("]:,", moment.text[out.length - 1]))
        moment.text[--out.length] = '\0';
    return time_read(&import->times, moment.text + (moment.text[0] == '['), &import->time_ms, err);
}

/* All rows of a round get the time of its first, since a second may turn between them. */
static bool import_row(struct import *import, const struct row *row, const char *label, size_t at,
                       struct error *err)
{
    const struct row *names = import->header.rows;
    char labels[48];
    snprintf(labels, sizeof labels, "%s=\"%s\"", label, row->cells[at + 1]);
    if (!import->rounds || json_object_get(import->in_round, labels)) {
        json_object_clear(import->in_round);
        import->rounds++;
        if (!import->counting && !read_time(import, row, at, err))
            return false;
    }
    json_object_set_new_nocheck(import->in_round, labels, json_true());
    if (import->counting)
        return true;
    if (row->count - at - 2 > names->count)
        return FAIL(err, "leave fields of text, such as the name, out of dcgmi's -e",
                    "the row has %zu values, and the header %zu", row->count - at - 2,
                    names->count);
    /* A shorter row was cut off when dcgmi was stopped. A value that is too long for its column
     * ends in dots, and is missing. */
    for (size_t i = 0; row->count - at - 2 == names->count && i < names->count; i++) {
        uint32_t metric;
        double number;
        if (!importer_metric(import->importer, names->cells[i], labels, &metric, err))
            return false;
        importer_put(import->importer, metric,
                     number_parse(row->cells[at + 2 + i], '.', &number) ? number : NAN);
    }
    return importer_end_row(import->importer, import->file->node, import->time_ms, err);
}

static enum visit take_row(void *context, const struct row *row, struct error *err)
{
    struct import *import = context;
    size_t at;
    const char *label = take_header(import, row) ? NULL : find_entity(row, &at);
    return !label || !import->header.count || import_row(import, row, label, at, err)
               ? VISIT_ON
               : VISIT_FAILED;
}

bool dcgmi_import(struct importer *importer, const struct history_file *file, struct error *err)
{
    struct stat about;
    if (stat(file->path, &about) != 0)
        return FAIL_FILE(err, "read", file->path);
    struct import import = {importer,
                            file,
                            {importer->hints->date_order},
                            .in_round = json_object(),
                            .end_ms = about.st_mtime * SECOND_MS,
                            .counting = true};
    bool ok = !importer->hints->interval_ms || input_rows(file->path, ' ', take_row, &import, err);
    import.all_rounds = import.rounds;
    import.rounds = 0;
    import.counting = false;
    head_clear(&import.header);
    ok = ok && input_samples(file->path, ' ', take_row, &import, err);
    head_clear(&import.header);
    json_decref(import.in_round);
    return ok;
}
