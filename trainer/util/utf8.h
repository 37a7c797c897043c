/* JSON, and so everything that the trainer stores for people to read, must be UTF-8. */
#ifndef TRAINER_UTIL_UTF8_H
#define TRAINER_UTIL_UTF8_H

#include <stdbool.h>

bool utf8_is_valid(const char *text);

/* If the text is not valid, each of its bytes outside ASCII becomes '?'. */
void utf8_mend(char *text);

#endif
