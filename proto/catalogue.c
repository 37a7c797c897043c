#include "proto/catalogue.h"

#include <strings.h>

#define AS_NAME(name, kind, floor) #name "\0"
#define AS_KIND(name, kind, floor) kind,
#define AS_FLOOR(name, kind, floor) floor,

const char catalogue_names[] = CATALOGUE(AS_NAME);
const size_t catalogue_names_bytes = sizeof catalogue_names - 1;
const uint8_t catalogue_kinds[METRIC_COUNT] = {CATALOGUE(AS_KIND)};
const float catalogue_floors[METRIC_COUNT] = {CATALOGUE(AS_FLOOR)};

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
