#include "common/error.h"

#include <stdarg.h>
#include <stdio.h>

void fault_set(struct fault *why, const char *remedy, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(why->cause, sizeof why->cause, format, args);
    va_end(args);
    why->remedy = remedy;
}

void fault_prefix(struct fault *why, const char *context)
{
    const struct fault inner = *why;
    fault_set(why, inner.remedy, "%s: %s", context, inner.cause);
}

void fault_at_line(struct fault *why, const char *path, size_t line)
{
    const struct fault inner = *why;
    fault_set(why, inner.remedy, "%.200s, line %zu: %s", path, line, inner.cause);
}
