#include "proto/catalogue.h"

#include <strings.h>

#define AS_INFO(name, unit, kind, floor) {#name, unit, kind, floor},

const struct metric_info catalogue[CATALOGUE_COUNT] = {CATALOGUE(AS_INFO)};

enum metric catalogue_find(const char *name)
{
    enum metric metric = 0;
    while (metric < CATALOGUE_COUNT && strcasecmp(catalogue[metric].name, name) != 0)
        metric++;
    return metric;
}
