/* Temperatures, fans, power and voltages. The hwmonN numbers change between boots, so a sensor is
 * named CHIP/DEVICE/SENSOR. One that fails is asked once at each reading, and never given up. */
#include <stdio.h>

#include "agent/rules/heat.h"
#include "agent/sources/core/probe.h"

enum { TEMPERATURE, FAN, POWER, VOLTAGE, CURRENT, KINDS };

/* In thousandths of a degree. A sensor that is not connected reads far outside these. */
enum { COLDEST = -55000, LEAST_LIMIT = 40000, HOTTEST = 126999 };

static const struct field fields[KINDS] = {
    [TEMPERATURE] = {"sensor_temperature_celsius", "temp", SIGNED_GAUGE, 1e-3, NO_METRIC},
    [FAN] = {"sensor_fan_rpm", "fan", GAUGE, 1, NO_METRIC},
    [POWER] = {"sensor_power_watts", "power", GAUGE, 1e-6, NO_METRIC},
    [VOLTAGE] = {"sensor_voltage_volts", "in", SIGNED_GAUGE, 1e-3, NO_METRIC},
    [CURRENT] = {"sensor_current_amperes", "curr", SIGNED_GAUGE, 1e-3, NO_METRIC},
};

struct memo {
    uint64_t limit; /* the chip's critical temperature; 0 if it has none */
    bool has_spun;  /* a fan header with nothing on it reads 0 */
    char label[128];
};

static void examine(struct probe *probe, struct device *sensor, const char *stem)
{
    struct memo *memo = sensor->memo;
    char file[48];
    snprintf(file, sizeof file, "%s_label", stem);
    const char *label = probe_line(probe, file);
    snprintf(memo->label, sizeof memo->label, "%s%s%.40s", sensor->name, label ? " " : "",
             label ? label : "");
    sensor->label = memo->label;
    snprintf(file, sizeof file, "%s_crit", stem);
    if (!probe_number(probe, file, &memo->limit) || memo->limit < LEAST_LIMIT ||
        memo->limit > HOTTEST)
        memo->limit = 0;
}

static void judge_heat(struct probe *probe, struct device *sensor)
{
    const struct heat_reading reading = {
        .sensor = sensor->name,
        .label = sensor->label,
        .now = (int64_t)sensor->now[TEMPERATURE],
        .before = sensor->has_before ? (int64_t)sensor->before[TEMPERATURE] : INT64_MIN,
        .limit = (int64_t)((struct memo *)sensor->memo)->limit,
    };
    sensor->counted = reading.now >= COLDEST && reading.now <= HOTTEST;
    if (reading.limit && sensor->counted)
        heat_judge(probe_context(probe), &reading);
}

/* Returns the kind of sensor that the file is the value of, or KINDS. */
static size_t identify(struct probe *probe, const char *file, char stem[24])
{
    char instant[48];
    const size_t length = strcspn(file, "_");
    snprintf(stem, 24, "%.*s", (int)length, file);
    snprintf(instant, sizeof instant, "%s_input", stem);
    size_t kind = 0;
    while (kind < KINDS && !name_is_numbered(stem, fields[kind].key))
        kind++;
    const bool stands_in =
        kind == POWER && strcmp(file + length, "_average") == 0 && !probe_has(probe, instant);
    return stands_in || strcmp(file, instant) == 0 ? kind : KINDS;
}

static bool read_sensors(struct probe *probe, const char *chip, const char *hwmon,
                         const char *below)
{
    struct listing listing;
    bool any = false;
    probe_list(probe, &listing, "sys/class/hwmon/%s%s", hwmon, below);
    for (const char *file; (file = listing_next(&listing));) {
        char stem[24], name[FINDING_DEVICE_CHARS];
        const size_t kind = identify(probe, file, stem);
        snprintf(name, sizeof name, "%s/%s", chip, stem);
        struct device *sensor = kind < KINDS ? probe_device(probe, name) : NULL;
        if (!sensor)
            continue;
        any = true;
        struct memo *memo = sensor->memo;
        if (sensor->label == sensor->name)
            examine(probe, sensor, stem);
        if (!probe_field(probe, sensor, kind, file))
            continue;
        if (kind == TEMPERATURE)
            judge_heat(probe, sensor);
        else if (kind == FAN)
            sensor->counted = memo->has_spun |= sensor->now[FAN] != 0;
    }
    return any;
}

/* An ACPI power meter can block for good, or fill the kernel log. */
static void read_chip(struct probe *probe, const char *hwmon)
{
    char chip[72];
    struct text out = TEXT_IN(chip);
    probe_enter(probe, "sys/class/hwmon/%s", hwmon);
    const char *name = probe_line(probe, "name");
    name = name ? name : probe_line(probe, "device/name");
    text_add(&out, "%.30s/", name ? name : "");
    if ((strstr(chip, "power_meter") && !probe->settings->acpi_power) ||
        probe_asleep(probe, "device/power/runtime_status"))
        return;
    const char *target = probe_link(probe, "device"), *last = target ? strrchr(target, '/') : NULL;
    last = last ? last + 1 : target;
    text_add(&out, "%s", last && *last && *last != '.' ? last : hwmon);
    if (!read_sensors(probe, chip, hwmon, ""))
        read_sensors(probe, chip, hwmon, "/device");
}

static void read_chips(struct probe *probe)
{
    struct listing listing;
    probe_list(probe, &listing, "sys/class/hwmon");
    for (const char *hwmon; (hwmon = listing_next(&listing));)
        read_chip(probe, hwmon);
}

static void finish(const struct readings *readings, double seconds, float *sample)
{
    const struct spread heat = readings_spread(readings, TEMPERATURE, seconds),
                        fans = readings_spread(readings, FAN, seconds);
    sample[M_sensor_hottest_celsius] = heat.most;
    sample[M_sensor_mean_celsius] = heat.mean;
    sample[M_sensor_mean_fan_rpm] = fans.mean;
    sample[M_sensor_slowest_fan_rpm] = fans.least;
    sample[M_sensor_greatest_power_watts] = readings_spread(readings, POWER, seconds).most;
}

const struct source source_hwmon = {
    .name = "hwmon",
    .label = "sensor",
    SOURCE_FIELDS(fields),
    .memo_bytes = sizeof(struct memo),
    .probe = read_chips,
    .absent = "no sensor in /sys/class/hwmon",
    .finish = finish,
};
