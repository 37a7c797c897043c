#include "common/scan.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { FIRST_ROOM = 2048, SURELY_ALL = 3000 };

/* The kernel hands out a long file in as many whole lines as fit a page. */
int scan_file(struct scanned *file, int fd, bool short_lines)
{
    for (file->size = 0;;) {
        if (file->size + 1 >= file->room) {
            const size_t room = file->room ? 2 * file->room : FIRST_ROOM;
            if (room > SCAN_MAX_FILE_BYTES)
                return EFBIG;
            char *grown = realloc(file->text, room);
            if (!grown)
                return ENOMEM;
            file->text = grown;
            file->room = room;
        }
        const ssize_t got =
            pread(fd, file->text + file->size, file->room - 1 - file->size, (off_t)file->size);
        if (got < 0)
            return errno;
        file->size += (size_t)got;
        if (got == 0 || (short_lines && got < SURELY_ALL && file->size + 1 < file->room)) {
            file->text[file->size] = '\0';
            return 0;
        }
    }
}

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

const char *scan_prefix(const char *text, const char *prefix)
{
    const size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

const char *scan_past(const char *text, const char *part)
{
    const char *found = strstr(text, part);
    return found ? found + strlen(part) : NULL;
}

bool scan_keyed(const char *text, const char *key, uint64_t *number)
{
    for (const char *at = text; (at = strstr(at, key)); at++) {
        const char *value = at + strlen(key);
        if ((at == text || at[-1] == '\n' || is_blank(at[-1])) &&
            (*value == ':' || is_blank(*value))) {
            value++;
            return scan_number(&value, '\n', number);
        }
    }
    return false;
}

/* An Xid's address has no function, and NVIDIA's tools write a long domain, in capitals. */
bool scan_address(const char *text, char address[ADDRESS_CHARS])
{
    static const char hex[] = "0123456789abcdefABCDEF";
    while (*text) {
        const size_t digits = strspn(text, hex);
        const char *bus = text + digits;
        if (digits >= 4 && digits <= 8 && bus[0] == ':' && strspn(bus + 1, hex) == 2 &&
            bus[3] == ':' && strspn(bus + 4, hex) == 2) {
            const bool has_function = bus[6] == '.' && bus[7] >= '0' && bus[7] <= '7';
            snprintf(address, ADDRESS_CHARS, "%04lx:%02lx:%02lx.%c", strtoul(text, NULL, 16),
                     strtoul(bus + 1, NULL, 16), strtoul(bus + 4, NULL, 16),
                     has_function ? bus[7] : '0');
            return true;
        }
        text += digits ? digits : 1;
    }
    return false;
}

bool name_is_numbered(const char *name, const char *prefix)
{
    const char *number = scan_prefix(name, prefix);
    return number && *number && !number[strspn(number, "0123456789")];
}

struct word scan_item(const char **list)
{
    const char *start = *list + strspn(*list, ", \t");
    *list = start + strcspn(start, ", \t");
    return (struct word){start, (size_t)(*list - start)};
}

bool scan_has_item(const char *list, const char *name)
{
    for (struct word item; (item = scan_item(&list)).length;)
        if (word_is(item, name))
            return true;
    return false;
}

bool name_starts_with(const char *name, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (scan_prefix(name, *prefixes))
            return true;
    return false;
}
