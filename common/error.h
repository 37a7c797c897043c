/* An error as the operator reads it: what went wrong and what to do about it. */
#ifndef COMMON_ERROR_H
#define COMMON_ERROR_H

#include <stdbool.h>
#include <stddef.h>

struct fault {
    char cause[400];
    const char *remedy; /* a string literal */
};

void fault_set(struct fault *why, const char *remedy, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Puts "context: " before the cause, for a caller that knows the file or the node. */
void fault_prefix(struct fault *why, const char *context);
void fault_at_line(struct fault *why, const char *path, size_t line);

/* For `return FAIL(why, remedy, format, ...)` in a function that returns success. */
#define FAIL(...) (fault_set(__VA_ARGS__), false)
#define FAIL_IN(why, context) (fault_prefix(why, context), false)

#endif
