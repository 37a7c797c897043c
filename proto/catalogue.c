#include "proto/catalogue.h"

#include <strings.h>

#define AS_NAME(name, kind, floor) #name "\0"
#define AS_KIND(name, kind, floor) kind,
#define AS_FLOOR(name, kind, floor) floor,

const char catalogue_names[] = CATALOGUE(AS_NAME);
const size_t catalogue_names_bytes = sizeof catalogue_names - 1;
const uint8_t catalogue_kinds[METRIC_COUNT] = {CATALOGUE(AS_KIND)};
const float catalogue_floors[METRIC_COUNT] = {CATALOGUE(AS_FLOOR)};

#define AS_CHANNEL(name, kind, floor) M_##name,
#define AS_SIGN(name, kind, floor) 1,
#define AS_NOISE(name, kind, floor) CATALOGUE_NOISE,

_Static_assert((int)METRIC_COUNT <= (int)MRT_MAX_CHANNELS, "each metric has its own channel");

void catalogue_model(struct mrt_model *model, int64_t interval_ms)
{
    static const uint8_t channels[] = {CATALOGUE(AS_CHANNEL)};
    static const int8_t signs[] = {CATALOGUE(AS_SIGN)};
    static const float noise[] = {CATALOGUE(AS_NOISE)};
    *model = (struct mrt_model){
        .interval_ms = (uint32_t)interval_ms,
        .metrics = METRIC_COUNT,
        .names_bytes = (uint32_t)catalogue_names_bytes,
        .shape = {.channels = METRIC_COUNT},
        .tuning = mrt_default_tuning,
        .names = catalogue_names,
        .kinds = catalogue_kinds,
        .channels = channels,
        .signs = signs,
        .scales = catalogue_floors,
        .noise = noise,
    };
    model->tuning.thresholds[MRT_WITHOUT_JOBS] =
        1; /* the noise floors keep a quiet node well below */
}

enum metric catalogue_find(const char *name)
{
    enum metric metric = 0;
    for (const char *known = catalogue_names; metric < METRIC_COUNT; metric++) {
        if (strcasecmp(known, name) == 0)
            break;
        known = mrt_next_name(known);
    }
    return metric;
}
