/* Builds text in a fixed buffer, and reads the small notations that flags and files share. */
#ifndef COMMON_TEXT_H
#define COMMON_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Always NUL-terminated. What does not fit is cut off. */
struct text {
    char *chars;
    size_t room, length;
};

static inline struct text text_in(char *chars, size_t room)
{
    chars[0] = '\0';
    return (struct text){chars, room, 0};
}

#define TEXT_IN(array) text_in(array, sizeof(array))

void text_add(struct text *out, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Unix seconds, with a fraction only if there is one. */
void text_add_seconds(struct text *out, int64_t unix_ms);

/* 2026-01-31 14:05:09, in the local zone. */
void text_add_local_time(struct text *out, int64_t unix_ms);

/* In the largest unit that holds it whole: 250ms, 90s, 2h. */
void text_add_duration(struct text *out, int64_t ms);

/* A quoted string, or null for a null pointer. Bytes outside ASCII become '?'. */
void text_add_json(struct text *out, const char *string);

/* A quoted label value, as Prometheus writes them. Bytes that are not printable ASCII become '?'.
 */
void text_add_label(struct text *out, const char *string);

/* A number, or null for NaN. */
void text_add_json_number(struct text *out, double number);

/* A comma and an object's member. An empty or null string is null. */
void text_add_member(struct text *out, const char *key, const char *value);
void text_add_number_member(struct text *out, const char *key, double value);

/* Copies what fits, with '?' for what is not printable ASCII. A null `from` is empty. */
void text_copy_plainly(char *to, size_t room, const char *from);

void text_add_hex(struct text *out, const uint8_t *bytes, size_t size);

/* Replaces control characters, so that another party's words cannot forge a line or steer a
 * terminal. */
void text_defang(char *string);

/* Strips white space from both ends, in place. */
char *text_trim(char *string);

/* A number and a unit (ms, s, m, h, d). A bare number is seconds. */
bool text_to_duration(const char *string, int64_t *ms);

/* Exactly `size` bytes. */
bool text_to_bytes(const char *hex, uint8_t *bytes, size_t size);

/* HOST:PORT, with an IPv6 address in brackets. */
struct endpoint {
    char host[256];
    uint16_t port;
};

bool text_to_endpoint(const char *string, struct endpoint *endpoint);
void text_add_endpoint(struct text *out, const struct endpoint *endpoint);

#endif
