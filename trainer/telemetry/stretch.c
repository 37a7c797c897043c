#include "trainer/telemetry/stretch.h"

#include <string.h>

int gpu_names_by_label(const void *a, const void *b)
{
    return strverscmp(((const struct gpu_name *)a)->label, ((const struct gpu_name *)b)->label);
}
