/* Each file here is a libFuzzer target for one of Picket's parsers. Its seeds are in seeds/NAME. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void fuzz_fill(int fd, const void *data, size_t size)
{
    if (ftruncate(fd, (off_t)size) != 0 || pwrite(fd, data, size, 0) != (ssize_t)size)
        abort();
}

/* The path of a file in memory that holds the input. */
static inline const char *fuzz_file(const void *data, size_t size)
{
    static char path[32];
    static int fd;
    if (!fd)
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd = memfd_create("input", 0));
    fuzz_fill(fd, data, size);
    return path;
}

/* A folder that lasts as long as the run, which tests/fuzz/run makes. */
static inline const char *fuzz_folder(void)
{
    const char *folder = getenv("FUZZ_FOLDER");
    if (!folder)
        abort();
    return folder;
}

#endif
