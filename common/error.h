/* An error as the operator reads it: what went wrong and what to do about it. */
#ifndef COMMON_ERROR_H
#define COMMON_ERROR_H

#include <stdbool.h>
#include <stddef.h>

struct error {
    char cause[400];
    const char *remedy; /* a string literal */
};

void error_set(struct error *err, const char *remedy, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Puts "context: " before the cause, for a caller that knows the file or the node. */
void error_prefix(struct error *err, const char *context);
void error_at_line(struct error *err, const char *path, size_t line);

/* For `return FAIL(err, remedy, format, ...)` in a function that returns success. */
#define FAIL(...) (error_set(__VA_ARGS__), false)
#define FAIL_IN(err, context) (error_prefix(err, context), false)

#endif
