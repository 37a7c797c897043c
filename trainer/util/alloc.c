#include "trainer/util/alloc.h"

#include <stdlib.h>
#include <string.h>

#include "common/log.h"

void *must_exist(void *allocated)
{
    if (!allocated) {
        log_line("error: out of memory; free some, or run on a larger machine");
        _Exit(EXIT_FAILURE);
    }
    return allocated;
}

void *must_alloc(size_t count, size_t size)
{
    return must_exist(calloc(count ? count : 1, size ? size : 1));
}

void *must_resize(void *array, size_t count, size_t size)
{
    return must_exist(reallocarray(array, count ? count : 1, size ? size : 1));
}

char *must_copy(const char *string)
{
    return must_exist(strdup(string));
}

void *must_grow(void *array, size_t count, size_t size)
{
    const bool full = (count & (count - 1)) == 0;
    return full ? must_resize(array, count ? 2 * count : 1, size) : array;
}
