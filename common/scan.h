/* Reads the kernel's text files, and takes them apart. Scanning stops at the end of the line. */
#ifndef COMMON_SCAN_H
#define COMMON_SCAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct word {
    const char *chars;
    size_t length;
};

#define WORD(text) ((struct word){text, strlen(text)})

enum { SCAN_MAX_FILE_BYTES = 8 << 20 };

/* Starts zeroed. The text is from malloc, and grows only when a file outgrows it. */
struct scanned {
    char *text;
    size_t size, room;
};

/* Reads the whole file, and ends it with a NUL. Returns an errno, or 0. If its lines are
 * known to be short, that takes one read less. */
int scan_file(struct scanned *file, int fd, bool short_lines);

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

/* What follows `prefix` at the start of `text`, or `part` anywhere in it; null if it is not there.
 */
const char *scan_prefix(const char *text, const char *prefix);
const char *scan_past(const char *text, const char *part);

/* The number after `key` and a blank or colon, wherever a line or a word starts with it. */
bool scan_keyed(const char *text, const char *key, uint64_t *number);

/* The first PCI address in `text`, written as sysfs does: 0000:3b:00.0. */
enum { ADDRESS_CHARS = 20 };
bool scan_address(const char *text, char address[ADDRESS_CHARS]);

/* Whether `name` is `prefix` and a number, as cpu12 is. */
bool name_is_numbered(const char *name, const char *prefix);

/* Takes the next item of a list that commas or blanks divide. Its length is 0 after the last. */
struct word scan_item(const char **list);
bool scan_has_item(const char *list, const char *name);

/* `prefixes` ends with null. */
bool name_starts_with(const char *name, const char *const *prefixes);

#endif
