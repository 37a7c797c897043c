#include "proto/catalogue.h"

#include <strings.h>

/* Only the board's sensors are steady. The rules speak for a GPU or a port that goes, and other
 * sources may come and go with their modules. */
#define IS_STEADY(name)                                                                            \
    (M_##name >= M_sensor_hottest_celsius && M_##name <= M_sensor_greatest_power_watts)

#define AS_INFO(name, unit, kind, role, subject, floor)                                            \
    {#name, UNIT_##unit, MRT_##kind, floor, {MRT_##role, MRT_##subject, IS_STEADY(name)}},

const struct metric_info catalogue[CATALOGUE_COUNT] = {CATALOGUE(AS_INFO)};

enum metric catalogue_find(const char *name)
{
    enum metric metric = 0;
    while (metric < CATALOGUE_COUNT && strcasecmp(catalogue[metric].name, name) != 0)
        metric++;
    return metric;
}
