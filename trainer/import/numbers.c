#include "trainer/import/numbers.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

bool number_is_missing(const char *cell)
{
    static const char *const words[] = {"",     "nan", "-nan", "na",   "n/a",  "#n/a", "null",
                                        "none", "-",   "inf",  "+inf", "-inf", "\\N",  "ERR!"};
    if (cell[0] == '[' && isalpha((unsigned char)cell[1]) && cell[strlen(cell) - 1] == ']')
        return true;
    for (size_t i = 0; !isdigit((unsigned char)*cell) && i < sizeof words / sizeof *words; i++)
        if (strcasecmp(cell, words[i]) == 0)
            return true;
    return false;
}

static const char *skip(const char *at, const char *prefix)
{
    return strncmp(at, prefix, strlen(prefix)) == 0 ? at + strlen(prefix) : at;
}

static size_t count_digits(const char *at)
{
    size_t count = 0;
    while (at[count] >= '0' && at[count] <= '9')
        count++;
    return count;
}

bool number_is_index(const char *cell)
{
    const size_t digits = count_digits(cell);
    return strcmp(cell, "-1") == 0 || (digits && digits <= 3 && !*skip(cell + digits, ".0"));
}

static const char *skip_separator(const char *at, char mark)
{
    if (*at == (mark == '.' ? ',' : '.') || *at == ' ' || *at == '\'')
        return at + 1;
    return *at & 0x80 ? skip(skip(at, "\u00A0"), "\u202F") : at; /* spaces that do not break */
}

bool number_parse(const char *cell, char mark, double *number)
{
    char plain[400], *out = plain;
    if (strlen(cell) >= sizeof plain)
        return false;
    const char *at = *cell == '-' ? cell + 1 : *cell & 0x80 ? skip(cell, "\u2212") : cell;
    if (at != cell)
        *out++ = '-';
    else if (*at == '+')
        at++;

    size_t digits = count_digits(at);
    const bool may_group = digits >= 1 && digits <= 3 && *at != '0';
    out = mempcpy(out, at, digits);
    at += digits;
    for (const char *group; may_group && (group = skip_separator(at, mark)) != at; at = group + 3) {
        if (count_digits(group) != 3)
            return false;
        out = mempcpy(out, group, 3);
    }
    if (*at == mark) {
        const size_t fraction = count_digits(++at);
        *out++ = '.';
        out = mempcpy(out, at, fraction);
        at += fraction;
        digits += fraction;
    }
    if (!digits || (*at && *at != 'e' && *at != 'E'))
        return false;
    memcpy(out, at, strlen(at) + 1);
    char *end;
    *number = strtod(plain, &end);
    return !*end;
}
