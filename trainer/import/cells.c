#include "trainer/import/cells.h"

#include <csv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/files.h"
#include "common/text.h"
#include "trainer/util/alloc.h"

struct splitter {
    row_visitor *visit;
    void *context;
    struct error *err;
    enum visit outcome;
    struct row row;
    size_t cells, used, unfinished; /* of the row so far: cells, their bytes, and bytes fed */
    char *chars;
};

static void take_cell(void *bytes, size_t size, void *context)
{
    struct splitter *splitter = context;
    char *cell = splitter->chars + splitter->used;
    if (size)
        memcpy(cell, bytes, size);
    cell[size] = '\0';
    splitter->used += size + 1;
    cell = text_trim(cell);
    APPEND(splitter->row.cells, splitter->cells) = cell;
    if (*cell)
        splitter->row.count = splitter->cells;
}

static void take_row(int terminator, void *context)
{
    (void)terminator;
    struct splitter *splitter = context;
    if (splitter->row.count && splitter->outcome == VISIT_ON)
        splitter->outcome = splitter->visit(splitter->context, &splitter->row, splitter->err);
    splitter->row.count = splitter->cells = splitter->used = splitter->unfinished = 0;
}

static void refuse(struct splitter *splitter, const char *remedy, const char *cause)
{
    error_set(splitter->err, remedy, "%s", cause);
    splitter->outcome = VISIT_FAILED;
}

/* Feeds the parser a line at a time, which is how rows get their line numbers. */
static void feed(struct splitter *splitter, struct csv_parser *parser, const char *text,
                 size_t size, char *last)
{
    if (strlen(text) != size)
        refuse(splitter, "save it as CSV in UTF-8",
               "this is not plain text (UTF-16, or compressed?)");
    while (*text && splitter->outcome == VISIT_ON) {
        size_t length = strcspn(text, "\r\n");
        length += text[length] != '\0';
        splitter->row.line += *last == '\n' || (*last == '\r' && *text != '\n');
        *last = text[length - 1];
        splitter->unfinished += length;
        if (splitter->unfinished >= CELLS_MAX_ROW_BYTES)
            refuse(splitter, "look for a quote that is never closed", "a row is over 1 MiB");
        else if (csv_parse(parser, text, length, take_cell, take_row, splitter) != length)
            refuse(splitter, "check the file", csv_strerror(csv_error(parser)));
        text += length;
    }
}

/* Only a strict parser owns up to a quote that swallowed the rest of the file. */
static void finish(struct splitter *splitter, struct csv_parser *parser)
{
    csv_set_opts(parser, CSV_STRICT | CSV_STRICT_FINI);
    if (csv_fini(parser, take_cell, take_row, splitter) != 0)
        refuse(splitter, "look for it above", "the file ends inside a quote");
}

static int is_space(unsigned char c)
{
    return c == ' ';
}

bool cells_read(const char *path, char delimiter, row_visitor *visit, void *context,
                struct error *err)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return FAIL_FILE(err, "read", path);
    struct splitter splitter = {visit, context, err, .row.line = 1};
    splitter.chars = must_exist(malloc(CELLS_MAX_ROW_BYTES + 1));
    struct csv_parser parser;
    csv_init(&parser, 0);
    csv_set_delim(&parser, (unsigned char)delimiter);
    csv_set_space_func(&parser, is_space);

    char chunk[1 << 16], last = '\0';
    for (size_t size;
         splitter.outcome == VISIT_ON && (size = fread(chunk, 1, sizeof chunk - 1, file));) {
        chunk[size] = '\0';
        const size_t mark = !last && strncmp(chunk, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
        feed(&splitter, &parser, chunk + mark, size - mark, &last);
    }
    bool ok = !ferror(file) || FAIL_FILE(err, "read", path);
    if (ok && splitter.outcome == VISIT_ON)
        finish(&splitter, &parser);
    if (splitter.outcome == VISIT_FAILED) {
        error_at_line(err, path, splitter.row.line);
        ok = false;
    }
    csv_free(&parser);
    free(splitter.chars);
    free(splitter.row.cells);
    fclose(file);
    return ok;
}
