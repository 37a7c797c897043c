#include "agent/rules/site_messages.h"

#include <stdlib.h>
#include <strings.h>

#include "agent/rules/message_pattern.h"
#include "common/hash.h"
#include "common/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define REMEDY "write ignore, job, warning or critical, and then the message's pattern"

static bool read_row(char *line, struct message_row *row, struct error *err)
{
    static const char *const actions[] = {[MESSAGE_IGNORE] = "ignore",
                                          [MESSAGE_JOB] = "job",
                                          [MESSAGE_WARNING] = "warning",
                                          [MESSAGE_CRITICAL] = "critical"};
    const char *action = strsep(&line, " \t"), *pattern = line ? text_trim(line) : "";
    /* Each row's findings are its own, and keep their code while the row stays as it is. */
    const uint32_t code = (uint32_t)(hash_fnv1a(pattern, strlen(pattern)) % INT32_MAX);
    *row = (struct message_row){pattern, MESSAGE_IGNORE, RULE_site_message, .code = code};
    while (row->action <= MESSAGE_CRITICAL && strcasecmp(action, actions[row->action]) != 0)
        row->action++;
    if (row->action > MESSAGE_CRITICAL)
        return FAIL(err, REMEDY, "\"%.40s\" is no action", action);
    if (*pattern == '"' || *pattern == '\'')
        return FAIL(err, "leave the quotes out, or write * for one that the message starts with",
                    "the pattern is in quotes");
    return *pattern ? message_pattern_check(pattern, err)
                    : FAIL(err, REMEDY, "there is no pattern");
}

struct message_table *site_messages_parse(const char *text, size_t size, const char *path,
                                          struct error *err)
{
    if (memchr(text, '\0', size)) {
        error_set(err, "save it as UTF-8", "%.300s is UTF-16, or no text at all", path);
        return NULL;
    }
    size_t lines = 1;
    for (size_t i = 0; i < size; i++)
        lines += text[i] == '\n';
    struct message_table *table = calloc(1, sizeof *table + lines * sizeof *table->rows + size + 1);
    if (!table) {
        error_set(err, "free some memory", "there is no memory for %.300s", path);
        return NULL;
    }
    struct message_row *rows = (struct message_row *)(table + 1);
    char *rest = memcpy(rows + lines, text, size);
    rest += scan_prefix(rest, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    table->rows = rows;
    for (size_t number = 1; rest; number++) {
        char *line = text_trim(strsep(&rest, "\n"));
        if (*line && *line != '#' && !read_row(line, &rows[table->count++], err)) {
            error_at_line(err, path, number);
            free(table);
            return NULL;
        }
    }
    return table;
}
