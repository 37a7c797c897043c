/* The names of hwmon's files, of pods' cgroups and of their logs; and any numbers in a sensor. */
#include "tests/fuzz/fuzz.h"

#include "agent/sources/board/hwmon_channel.h"
#include "agent/sources/jobs/pods.h"

static void assess(const uint8_t *data, size_t size)
{
    int64_t numbers[SENSOR_LIMITS + 3] = {0};
    memcpy(numbers, data, size < sizeof numbers ? size : sizeof numbers);
    struct sensor sensor = {.value = numbers[0],
                            .traits = (uint8_t)numbers[1],
                            .flags = (uint8_t)numbers[2],
                            .has_flags = (uint8_t)(numbers[2] >> 8)};
    memcpy(sensor.limits, numbers + 3, sizeof sensor.limits);
    for (sensor.kind = 0; sensor.kind < SENSOR_KINDS; sensor.kind++)
        sensor_assess(&sensor);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *name = strndup((const char *)data, size), id[JOB_ID_CHARS];
    channel_of_file(name, &(struct channel){0});
    pod_service_id(name);
    if (pod_of_cgroup(name, id) && strpbrk(id, ", "))
        abort();
    free(name);
    assess(data, size);
    return 0;
}
