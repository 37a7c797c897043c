/* Takes the text of a /proc file apart. Every function stops at the end of the line. */
#ifndef AGENT_SOURCES_SCAN_H
#define AGENT_SOURCES_SCAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct word {
    const char *chars;
    size_t length;
};

/* Returns the next line, ending it with a NUL in place, or null after the last. */
char *scan_line(char **text);

/* Skips blanks, then takes what comes before a blank or `stop`, and passes over `stop`. */
struct word scan_word(const char **at, char stop);

/* Skips blanks, then takes digits. False unless they fit and end at a blank or at `stop`. */
bool scan_number(const char **at, char stop, uint64_t *number);

/* Takes `count` numbers in a row. */
bool scan_numbers(const char **at, uint64_t *numbers, size_t count);

static inline bool word_is(struct word word, const char *text)
{
    return word.length && word.chars[0] == text[0] && strncmp(word.chars, text, word.length) == 0 &&
           !text[word.length];
}

/* `prefixes` ends with null. */
bool name_starts_with(const char *name, const char *const *prefixes);

#endif
