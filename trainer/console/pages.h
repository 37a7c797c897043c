/* The console's files. scripts/embed builds them into the program. */
#ifndef TRAINER_CONSOLE_PAGES_H
#define TRAINER_CONSOLE_PAGES_H

#include <stddef.h>

struct page {
    const char *name; /* null after the last */
    const unsigned char *bytes;
    size_t size;
};

extern const struct page console_pages[];

#endif
