/* The files of /proc, the mount table, and the table of GPUs. The input is two readings of each,
 * with a form feed between. */
#include "tests/fuzz/fuzz.h"

#include "agent/sources/core/mounts.h"
#include "agent/sources/gpu/table.h"

static const struct source *const sources[] = {PARSED_SOURCES(AS_SOURCE)};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (size_t i = 0; i < PARSED_COUNT + 2; i++) {
        char *const copy = strndup((const char *)data, size), *rest = copy;
        struct readings readings = {sources[i % PARSED_COUNT]};
        struct table table = {0};
        float sample[CATALOGUE_COUNT] = {0};
        for (char *text; i < PARSED_COUNT && (text = strsep(&rest, "\f"));) {
            readings_begin(&readings);
            sources[i]->parse(&readings, 0, text);
            readings_end(&readings);
            readings_fold(&readings, 1, sample);
        }
        for (struct mount mount; i == PARSED_COUNT && mounts_next(&rest, &mount);) {
        }
        for (char *line; i > PARSED_COUNT && (line = scan_line(&rest));)
            if (!table_take_refusal(&table, line))
                table_read(&table, line, &(struct table_row){0});
        readings_free(&readings);
        free(copy);
    }
    return 0;
}
