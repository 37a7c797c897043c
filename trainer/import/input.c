#include "trainer/import/input.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "common/files.h"
#include "common/log.h"
#include "trainer/import/globs.h"
#include "trainer/util/alloc.h"

struct packed {
    gzFile file;
    bool *broke_off; /* may be null */
    size_t length, given;
    char line[CELLS_MAX_ROW_BYTES];
};

/* A line at a time, since a file that is still being written may end in the middle of a number. */
static ssize_t read_packed(void *context, char *bytes, size_t room)
{
    struct packed *packed = context;
    if (packed->given == packed->length) {
        int status;
        packed->given = packed->length = 0;
        for (int c = 0;
             c != '\n' && packed->length < sizeof packed->line && (c = gzgetc(packed->file)) >= 0;)
            packed->line[packed->length++] = (char)c;
        gzerror(packed->file, &status);
        if (status != Z_OK && status != Z_BUF_ERROR) {
            errno = EBADMSG;
            return -1;
        }
        if (status == Z_BUF_ERROR && packed->broke_off)
            *packed->broke_off = true;
        if (status == Z_BUF_ERROR && !memchr(packed->line, '\n', packed->length))
            packed->length = 0;
    }
    const size_t left = packed->length - packed->given, size = left < room ? left : room;
    memcpy(bytes, packed->line + packed->given, size);
    packed->given += size;
    return (ssize_t)size;
}

static int close_packed(void *context)
{
    struct packed *packed = context;
    gzclose(packed->file);
    free(packed);
    return 0;
}

static FILE *open_file(const char *path, bool *broke_off)
{
    if (!glob_place("*.gz", path))
        return fopen(path, "re");
    gzFile file = gzopen(path, "rbe");
    if (!file)
        return NULL;
    struct packed *packed = must_alloc(1, sizeof *packed);
    packed->file = file;
    packed->broke_off = broke_off;
    return must_exist(
        fopencookie(packed, "r", (cookie_io_functions_t){read_packed, .close = close_packed}));
}

FILE *input_open(const char *path)
{
    return open_file(path, NULL);
}

struct opening input_opening(const char *path)
{
    struct opening opening = {""};
    FILE *file = input_open(path);
    if (file) {
        opening.text[fread(opening.text, 1, sizeof opening.text - 1, file)] = '\0';
        fclose(file);
    }
    const size_t mark = strspn(opening.text, "\xEF\xBB\xBF");
    memmove(opening.text, opening.text + mark, sizeof opening.text - mark);
    return opening;
}

struct visitor {
    row_visitor *visit;
    void *context;
};

static enum visit visit_words(void *context, const struct row *row, struct error *err)
{
    const struct visitor *visitor = context;
    struct row words = {row->cells, .line = row->line};
    for (size_t i = 0; i < row->count; i++)
        if (*row->cells[i])
            words.cells[words.count++] = row->cells[i];
    words.width = words.count;
    return visitor->visit(visitor->context, &words, err);
}

static bool read_rows(const char *path, char delimiter, struct visitor visitor, bool *broke_off,
                      struct error *err)
{
    FILE *file = open_file(path, broke_off);
    if (!file)
        return FAIL_FILE(err, "read", path);
    const bool ok =
        delimiter == ' '
            ? cells_read_file(file, path, delimiter, visit_words, &visitor, err)
            : cells_read_file(file, path, delimiter, visitor.visit, visitor.context, err);
    fclose(file);
    return ok;
}

bool input_rows(const char *path, char delimiter, row_visitor *visit, void *context,
                struct error *err)
{
    return read_rows(path, delimiter, (struct visitor){visit, context}, NULL, err);
}

bool input_samples(const char *path, char delimiter, row_visitor *visit, void *context,
                   struct error *err)
{
    bool broke_off = false;
    const bool ok = read_rows(path, delimiter, (struct visitor){visit, context}, &broke_off, err);
    if (ok && broke_off)
        log_line("warning: %s breaks off, as if it were still being written; its whole rows count",
                 path);
    return ok;
}
