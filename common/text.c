#include "common/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"

static const struct {
    const char *name;
    int64_t ms;
} units[] = {{"d", DAY_MS}, {"h", HOUR_MS}, {"m", MINUTE_MS}, {"s", SECOND_MS}, {"ms", 1}};
enum { UNIT_COUNT = sizeof units / sizeof *units };

void text_add(struct text *out, const char *format, ...)
{
    const size_t room = out->room - out->length;
    va_list args;
    va_start(args, format);
    const int wanted = vsnprintf(out->chars + out->length, room, format, args);
    va_end(args);
    if (wanted > 0)
        out->length += (size_t)wanted < room ? (size_t)wanted : room - 1;
}

void text_add_seconds(struct text *out, int64_t unix_ms)
{
    text_add(out, "%" PRId64, unix_ms / SECOND_MS);
    if (unix_ms % SECOND_MS)
        text_add(out, ".%03d", (int)(unix_ms % SECOND_MS));
}

void text_add_local_time(struct text *out, int64_t unix_ms)
{
    const time_t seconds = (time_t)(unix_ms / SECOND_MS);
    struct tm t = {0};
    localtime_r(&seconds, &t);
    text_add(out, "%04d-%02d-%02d %02d:%02d:%02d", t.tm_year + 1900, t.tm_mon + 1, t.tm_mday,
             t.tm_hour, t.tm_min, t.tm_sec);
}

void text_add_duration(struct text *out, int64_t ms)
{
    size_t i = 0;
    while (i < UNIT_COUNT - 1 && (ms % units[i].ms || !ms))
        i++;
    text_add(out, "%" PRId64 "%s", ms / units[i].ms, units[i].name);
}

void text_add_json(struct text *out, const char *string)
{
    if (!string) {
        text_add(out, "null");
        return;
    }
    text_add(out, "\"");
    for (const unsigned char *c = (const unsigned char *)string; *c; c++) {
        if (*c == '"' || *c == '\\')
            text_add(out, "\\%c", *c);
        else if (*c < ' ')
            text_add(out, "\\u%04x", *c);
        else
            text_add(out, "%c", *c < 0x7F ? *c : '?');
    }
    text_add(out, "\"");
}

void text_add_label(struct text *out, const char *string)
{
    text_add(out, "\"");
    for (const unsigned char *c = (const unsigned char *)string; *c; c++)
        text_add(out, *c == '"' || *c == '\\' ? "\\%c" : "%c", *c >= ' ' && *c < 0x7F ? *c : '?');
    text_add(out, "\"");
}

void text_add_json_number(struct text *out, double number)
{
    if (isfinite(number))
        text_add(out, "%.9g", number);
    else
        text_add(out, "null");
}

void text_add_member(struct text *out, const char *key, const char *value)
{
    text_add(out, ",\"%s\":", key);
    text_add_json(out, value && *value ? value : NULL);
}

void text_add_number_member(struct text *out, const char *key, double value)
{
    text_add(out, ",\"%s\":", key);
    text_add_json_number(out, value);
}

void text_copy_plainly(char *to, size_t room, const char *from)
{
    for (; from && *from && room > 1; from++, room--)
        *to++ = (char)(*from >= ' ' && *from <= '~' ? *from : '?');
    *to = '\0';
}

void text_add_hex(struct text *out, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        text_add(out, "%02x", bytes[i]);
}

void text_defang(char *string)
{
    for (unsigned char *c = (unsigned char *)string; *c; c++) {
        if (c[0] == 0xC2 && c[1] >= 0x80 && c[1] < 0xA0) /* C1 controls, in UTF-8 */
            c[0] = c[1] = '?';
        else if (*c < ' ' || *c == 0x7F)
            *c = '?';
    }
}

char *text_trim(char *string)
{
    while (isspace((unsigned char)*string))
        string++;
    size_t length = strlen(string);
    while (length && isspace((unsigned char)string[length - 1]))
        string[--length] = '\0';
    return string;
}

bool text_to_duration(const char *string, int64_t *ms)
{
    char *unit;
    const double number = strtod(string, &unit);
    if (unit == string || !(number >= 0 && number < 1e9))
        return false;
    unit += strspn(unit, " ");
    for (size_t i = 0; i < UNIT_COUNT; i++) {
        if (strcmp(*unit ? unit : "s", units[i].name) == 0) {
            *ms = (int64_t)(number * (double)units[i].ms + 0.5);
            return true;
        }
    }
    return false;
}

bool text_to_bytes(const char *hex, uint8_t *bytes, size_t size)
{
    if (strlen(hex) != 2 * size || strspn(hex, "0123456789abcdefABCDEF") != 2 * size)
        return false;
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)strtoul((char[]){hex[2 * i], hex[2 * i + 1], '\0'}, NULL, 16);
    return true;
}

bool text_to_endpoint(const char *string, struct endpoint *endpoint)
{
    const char *colon = strrchr(string, ':');
    if (!colon || !isdigit((unsigned char)colon[1]))
        return false;
    char *end;
    const unsigned long port = strtoul(colon + 1, &end, 10);
    size_t length = (size_t)(colon - string);
    const bool bracketed = length >= 2 && string[0] == '[' && colon[-1] == ']';
    if (bracketed) {
        string++;
        length -= 2;
    }
    if (*end || port > UINT16_MAX || !length || length >= sizeof endpoint->host)
        return false;
    for (size_t i = 0; i < length; i++)
        if (!isalnum((unsigned char)string[i]) && !strchr(bracketed ? ":.%_-" : "._-", string[i]))
            return false;
    snprintf(endpoint->host, sizeof endpoint->host, "%.*s", (int)length, string);
    endpoint->port = (uint16_t)port;
    return true;
}

void text_add_endpoint(struct text *out, const struct endpoint *endpoint)
{
    text_add(out, strchr(endpoint->host, ':') ? "[%s]:%u" : "%s:%u", endpoint->host,
             endpoint->port);
}
