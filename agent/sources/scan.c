#include "agent/sources/scan.h"

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

static const char *skip_blanks(const char *at)
{
    while (is_blank(*at))
        at++;
    return at;
}

char *scan_line(char **text)
{
    char *line = *text;
    if (!*line)
        return NULL;
    *text = strchrnul(line, '\n');
    if (**text)
        *(*text)++ = '\0';
    return line;
}

struct word scan_word(const char **at, char stop)
{
    const char *start = skip_blanks(*at), *end = start;
    while (*end && *end != stop && !is_blank(*end))
        end++;
    *at = end + (*end && *end == stop);
    return (struct word){start, (size_t)(end - start)};
}

bool scan_number(const char **at, char stop, uint64_t *number)
{
    const char *start = skip_blanks(*at), *end = start;
    uint64_t value = 0;
    for (; *end >= '0' && *end <= '9'; end++)
        if (__builtin_mul_overflow(value, 10U, &value) ||
            __builtin_add_overflow(value, (unsigned)(*end - '0'), &value))
            return false;
    if (end == start || (*end && *end != stop && !is_blank(*end)))
        return false;
    *at = end + (*end && *end == stop);
    *number = value;
    return true;
}

bool scan_numbers(const char **at, uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!scan_number(at, ' ', &numbers[i]))
            return false;
    return true;
}

bool name_starts_with(const char *name, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (strncmp(name, *prefixes, strlen(*prefixes)) == 0)
            return true;
    return false;
}
