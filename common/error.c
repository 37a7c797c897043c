#include "common/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_set(struct error *err, const char *remedy, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(err->cause, sizeof err->cause, format, args);
    va_end(args);
    err->remedy = remedy;
}

void error_prefix(struct error *err, const char *context)
{
    const struct error inner = *err;
    error_set(err, inner.remedy, "%s: %s", context, inner.cause);
}

void error_at_line(struct error *err, const char *path, size_t line)
{
    const struct error inner = *err;
    error_set(err, inner.remedy, "%.200s, line %zu: %s", path, line, inner.cause);
}
