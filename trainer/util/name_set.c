#include "trainer/util/name_set.h"

#include <stdlib.h>
#include <string.h>

#include "model_rt/format/model.h"
#include "trainer/util/alloc.h"

size_t name_set_find(const struct name_set *metrics, const char *name)
{
    for (size_t i = 0; i < metrics->count; i++)
        if (strcasecmp(metrics->names[i], name) == 0)
            return i;
    return NAME_NOT_FOUND;
}

size_t name_set_add(struct name_set *metrics, const char *name)
{
    const size_t index = name_set_find(metrics, name);
    if (index != NAME_NOT_FOUND)
        return index;
    APPEND(metrics->names, metrics->count) = must_copy(name);
    return metrics->count - 1;
}

void name_set_add_run(struct name_set *metrics, const char *run, size_t bytes)
{
    for (const char *name = run; name < run + bytes; name = mrt_next_name(name))
        name_set_add(metrics, name);
}

char *name_set_to_run(const struct name_set *metrics, size_t *bytes)
{
    *bytes = 0;
    for (size_t i = 0; i < metrics->count; i++)
        *bytes += strlen(metrics->names[i]) + 1;
    char *run = must_alloc(*bytes, 1), *next = run;
    for (size_t i = 0; i < metrics->count; i++)
        next = stpcpy(next, metrics->names[i]) + 1;
    return run;
}

static int by_name(const void *a, const void *b)
{
    return strcasecmp(*(char *const *)a, *(char *const *)b);
}

void name_set_sort(struct name_set *metrics)
{
    if (metrics->count)
        qsort(metrics->names, metrics->count, sizeof *metrics->names, by_name);
}

void name_set_keep(struct name_set *metrics, const bool *wanted)
{
    size_t kept = 0;
    for (size_t i = 0; i < metrics->count; i++) {
        if (wanted[i])
            metrics->names[kept++] = metrics->names[i];
        else
            free(metrics->names[i]);
    }
    metrics->count = kept;
}

void name_set_free(struct name_set *metrics)
{
    for (size_t i = 0; i < metrics->count; i++)
        free(metrics->names[i]);
    free(metrics->names);
    *metrics = (struct name_set){0};
}
