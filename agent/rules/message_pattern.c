#include "agent/rules/message_pattern.h"

enum { LONGEST_NAME = 95, LEAST_LITERAL = 4 };

bool message_pattern_check(const char *pattern, struct error *err)
{
    const char *open = strchr(pattern, '{'), *close = strchr(pattern, '}');
    size_t literal = 0;
    for (const char *at = pattern; *at; at++)
        literal += !strchr("*{}$ ", *at);
    if ((open || close) && (!open || close != open + 1 + strcspn(open + 1, "*{} ") ||
                            strpbrk(close + 1, "{}") != NULL))
        return FAIL(err, "write {} once, where the device is named, and * for any other brace",
                    "the pattern's braces are wrong");
    return literal >= LEAST_LITERAL ||
           FAIL(err, "give more of the message", "the pattern would fit almost any message");
}

/* Each of these two returns where the pattern goes on, and moves `*text` past what fitted; or null.
 */

static const char *fit_literal(const char *pattern, const char **text)
{
    for (; *pattern && *pattern != '*' && *pattern != '{'; pattern++, ++*text) {
        if (*pattern == '$' && !pattern[1])
            return **text ? NULL : pattern + 1;
        if (*pattern != **text)
            return NULL;
    }
    return pattern;
}

/* Up to the next star. The name is the longest that the rest allows. */
static const char *fit_part(const char *pattern, const char **text, struct word *device)
{
    pattern = fit_literal(pattern, text);
    if (!pattern || *pattern != '{')
        return pattern;
    const char *name = *text, *start = pattern + 1;
    const size_t start_length = strcspn(start, "}");
    size_t length = 0;
    while (length < LONGEST_NAME && !strchr(" ,()[]", name[length]))
        length++;
    for (; length > start_length && strncmp(name, start, start_length) == 0; length--) {
        *text = name + length;
        const char *rest = fit_literal(start + start_length + 1, text);
        if (rest && name[length - 1] != ':') {
            *device = (struct word){name, length};
            return rest;
        }
    }
    return NULL;
}

/* Each part after a star takes the first place where it fits, so nothing is tried twice. */
bool message_pattern_fits(const char *pattern, const char *message, struct word *device)
{
    *device = (struct word){0};
    pattern = fit_part(pattern, &message, device);
    while (pattern && *pattern) {
        const char *from = message, *rest = NULL;
        do {
            message = from;
            rest = fit_part(pattern + 1, &message, device);
        } while (!rest && *from++);
        pattern = rest;
    }
    return pattern != NULL;
}
