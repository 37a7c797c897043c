#include <stdbool.h>
#include <string.h>

#include "picket_guard.h"

enum { PIECE_BYTES = 1 << 20 };

/* No peak is negative, so their bits sort as they do, with NaN at the top. */
static void raise_peak(struct picket_guard_tensor *tensor, double peak)
{
    uint64_t bits, old = 0;
    memcpy(&bits, &peak, sizeof bits);
    while (bits > old && !__atomic_compare_exchange_n(&tensor->peak_bits, &old, bits, true,
                                                      __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
}

static size_t claim(struct picket_guard_scan *scan)
{
    return __atomic_fetch_add(&scan->claimed, 1, __ATOMIC_RELAXED);
}

void picket_guard_share(void *shared)
{
    struct picket_guard_scan *scan = shared;
    size_t piece = 0, mine = claim(scan);
    for (size_t i = 0; i < scan->count; i++) {
        struct picket_guard_tensor *tensor = &scan->tensors[i];
        const size_t width = tensor->type == PICKET_GUARD_F64   ? 8
                             : tensor->type == PICKET_GUARD_F32 ? 4
                                                                : 2;
        const size_t most = PIECE_BYTES / width;
        for (size_t at = 0; at < tensor->count; at += most) {
            if (piece++ != mine)
                continue;
            const size_t left = tensor->count - at;
            raise_peak(tensor, picket_guard_peak((const char *)tensor->values + at * width,
                                                 left < most ? left : most, tensor->type));
            mine = claim(scan);
        }
    }
}
