#include "trainer/import/importer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "trainer/util/alloc.h"

enum { NAME_ROOM = 4 * STAGE_MAX_NAME };

void importer_open(struct importer *importer, struct stage *stage,
                   const struct history_hints *hints)
{
    *importer = (struct importer){stage,
                                  hints,
                                  globs_parse(&hints->exclude),
                                  globs_parse(&hints->device_columns),
                                  .metrics = must_exist(json_object()),
                                  .cards = must_exist(json_object()),
                                  .warned = must_exist(json_object())};
}

void importer_close(struct importer *importer)
{
    globs_free(&importer->exclude);
    globs_free(&importer->device_columns);
    json_decref(importer->metrics);
    json_decref(importer->cards);
    json_decref(importer->warned);
    free(importer->readings);
}

bool importer_excludes(struct importer *importer, const char *name)
{
    char stem[NAME_ROOM];
    snprintf(stem, sizeof stem, "%.*s", (int)strcspn(name, "{"), name);
    if (globs_match(&importer->exclude, name) || globs_match(&importer->exclude, stem))
        return true;
    char *unit = strstr(stem, " [");
    if (unit)
        *unit = '\0';
    return unit && globs_match(&importer->exclude, stem);
}

bool importer_metric(struct importer *importer, const char *name, const char *labels,
                     uint32_t *metric, struct error *err)
{
    char full[NAME_ROOM];
    const size_t length = strlen(name);
    if (!*labels)
        snprintf(full, sizeof full, "%s", name);
    else if (length && name[length - 1] == '}')
        snprintf(full, sizeof full, "%.*s,%s}", (int)length - 1, name, labels);
    else
        snprintf(full, sizeof full, "%s{%s}", name, labels);
    text_defang(full);
    const json_t *known = json_object_get(importer->metrics, full);
    *metric = known ? (uint32_t)json_integer_value(known) : NOT_A_METRIC;
    if (known)
        return true;
    if (!importer_excludes(importer, full) && !stage_metric(importer->stage, full, metric, err))
        return false;
    json_object_set_new_nocheck(importer->metrics, full, json_integer(*metric));
    return true;
}

void importer_put(struct importer *importer, uint32_t metric, double value)
{
    if (metric == NOT_A_METRIC)
        return;
    if (importer->count == importer->room) {
        importer->room = 2 * importer->room + 64;
        importer->readings =
            must_resize(importer->readings, importer->room, sizeof *importer->readings);
    }
    importer->readings[importer->count++] = (struct reading){metric, value};
}

bool importer_end_row(struct importer *importer, const char *node, int64_t time_ms,
                      struct error *err)
{
    const size_t count = importer->count;
    importer->count = 0;
    return !count || stage_add(importer->stage, node, time_ms, importer->readings, count, err);
}

bool importer_is_news(struct importer *importer, const char *subject)
{
    const bool news = !json_object_get(importer->warned, subject);
    json_object_set_new_nocheck(importer->warned, subject, json_true());
    return news;
}
