/* One channel of a sensor chip, as Documentation/hwmon/sysfs-interface.rst describes it, and what
 * it shows. Numbers are in hwmon's units. */
#ifndef AGENT_RULES_SENSOR_READING_H
#define AGENT_RULES_SENSOR_READING_H

#include <stdbool.h>
#include <stdint.h>

#define SENSOR_NONE INT64_MIN /* a value or a limit that there is not */

enum sensor_kind {
    SENSOR_TEMPERATURE,
    SENSOR_FAN,
    SENSOR_POWER,
    SENSOR_VOLTAGE,
    SENSOR_CURRENT,
    SENSOR_KINDS
};

enum sensor_limit { LIMIT_LCRIT, LIMIT_MIN, LIMIT_MAX, LIMIT_CRIT, LIMIT_EMERGENCY, SENSOR_LIMITS };

/* Each limit's alarm has the limit's bit. These two follow. */
enum { FLAG_ALARM = 1 << SENSOR_LIMITS, FLAG_FAULT = FLAG_ALARM << 1 };

enum sensor_trait {
    MAY_FLOAT = 1,    /* the board may have connected nothing to it, and set none of its limits */
    MAY_REST = 2,     /* a fan that stops by design; its minimum is the range of its control */
    SUPPLY_INPUT = 4, /* the voltage that feeds a power supply */
    TWELVE_VOLTS = 8, /* by its label */
    AMD_CPU = 16,     /* its driver may give no limit */
};

enum sensor_trouble {
    SENSOR_UNSURE, /* no sign of a fault, and none of a repair */
    SENSOR_WELL,
    SENSOR_HOT,
    SENSOR_FAN_FAILED,
    SENSOR_NO_INPUT,
    SENSOR_BEYOND_LIMIT,
    SENSOR_IN_ALARM,
    SENSOR_BROKEN,
};

struct sensor_verdict {
    enum sensor_trouble trouble;
    int64_t limit; /* that it has passed, or 0 */
};

struct sensor {
    const char *name, *label;
    enum sensor_kind kind;
    unsigned traits;
    int64_t value, limits[SENSOR_LIMITS];
    unsigned has_flags, flags;
    bool unused;       /* it is disabled, its host is off, or another stands for it */
    bool told_to_stop; /* a fan, by its PWM */

    /* The rules' own, which start zeroed. */
    struct sensor_verdict verdict;
    bool repeats;    /* the reading before showed the same */
    bool has_worked; /* since the agent began */
    bool has_spun;   /* ever */
};

/* False for what a chip reads from an input that is open or shorted. */
bool sensor_is_a_temperature(int64_t millidegrees);

struct sensor_verdict sensor_assess(const struct sensor *sensor);

#endif
