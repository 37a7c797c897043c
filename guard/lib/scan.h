/* The kernels behind picket_guard_peak. Without its sign, a float's bits sort as its magnitude
 * does, with NaN above infinity. So an integer maximum serves every type, and never converts. */
#ifndef PICKET_GUARD_SCAN_H
#define PICKET_GUARD_SCAN_H

#include <stdbool.h>

#include "picket_guard.h"

struct picket_guard_kernel {
    const char *name;
    bool (*runs_here)(void);
    int16_t (*top16)(const void *values, size_t count);
    int32_t (*top32)(const void *values, size_t count);
    int64_t (*top64)(const void *values, size_t count);
};

/* Fastest first. The last runs anywhere, and a row without a name follows it. */
extern const struct picket_guard_kernel picket_guard_kernels[]
    __attribute__((visibility("hidden")));

#endif
