/* Healthy boards are full of limits that nobody set and of alarms on inputs that lead nowhere. So
 * an alarm counts only with a limit that makes sense, and a reading far from its limits only if the
 * chip vouches for it or it has been within them. */
#include "agent/rules/sensor_reading.h"

/* In thousandths of a degree. */
enum {
    COLDEST = -55000,
    HOTTEST = 180000,
    FULL_SCALE = 127000, /* up to 128 C: where a register of eight bits ends */
    FLOATING = 100000,   /* from here to there, an open thermistor */
    LEAST_LIMIT = 40000,
    MOST_LIMIT = 150000,
    AMD_CPU_LIMIT = 105000, /* they work at up to 95 C, and a few at 100 */
    SILICON_LIMIT = 125000,
    COOLED_BY = 5000,
};

/* A Super I/O chip counts a fan's period, so a minimum that was never set reads as a few RPM, as
 * thousands, or with twelve bits as 329. */
enum { LEAST_FAN_LIMIT = 100, MOST_FAN_LIMIT = 3000, UNSET_FAN_LIMIT = 329 };

enum { LOW_12_VOLTS = 10200, HIGH_12_VOLTS = 13800, DEAD_MILLIVOLTS = 1000 };

enum {
    LOW_ALARMS = 1 << LIMIT_LCRIT | 1 << LIMIT_MIN,
    ALARMS = FLAG_FAULT - 1,
};

#define VERDICT(...) ((struct sensor_verdict){__VA_ARGS__})

static bool has_limit(const struct sensor *s, enum sensor_limit limit)
{
    return s->limits[limit] != SENSOR_NONE;
}

bool sensor_is_a_temperature(int64_t millidegrees)
{
    return millidegrees >= COLDEST && millidegrees <= HOTTEST &&
           (millidegrees < FULL_SCALE || millidegrees > FULL_SCALE + 1000);
}

/* 0 if it makes no sense. */
static int64_t heat_limit(const struct sensor *s, enum sensor_limit limit)
{
    const int64_t value = s->limits[limit];
    return value >= LEAST_LIMIT && value <= MOST_LIMIT ? value : 0;
}

/* Not `max`: a busy CPU passes that. */
static int64_t critical_heat(const struct sensor *s)
{
    const int64_t crit = heat_limit(s, LIMIT_CRIT), emergency = heat_limit(s, LIMIT_EMERGENCY);
    return crit                  ? crit
           : emergency           ? emergency
           : s->traits & AMD_CPU ? AMD_CPU_LIMIT
                                 : SILICON_LIMIT;
}

static struct sensor_verdict assess_heat_alarm(const struct sensor *s, bool real)
{
    const enum sensor_limit channels = has_limit(s, LIMIT_MAX) ? LIMIT_MAX : LIMIT_CRIT;
    for (enum sensor_limit i = LIMIT_MAX; i < SENSOR_LIMITS; i++) {
        const int64_t limit = heat_limit(s, i);
        const bool rings = s->flags & (1U << i | (i == channels ? FLAG_ALARM : 0));
        if (rings && real && limit && s->value > limit - COOLED_BY)
            return VERDICT(SENSOR_HOT, limit);
        if (rings && (limit || !has_limit(s, i)))
            return VERDICT(SENSOR_IN_ALARM);
    }
    return VERDICT(SENSOR_UNSURE);
}

static struct sensor_verdict assess_temperature(const struct sensor *s)
{
    const bool floats = s->traits & MAY_FLOAT, real = sensor_is_a_temperature(s->value);
    const int64_t limit = critical_heat(s);
    if (floats && !s->has_worked && s->value >= FLOATING && s->value < FULL_SCALE)
        return VERDICT(SENSOR_UNSURE);
    if (real && s->value >= limit)
        return VERDICT(SENSOR_HOT, limit);
    const struct sensor_verdict alarm = assess_heat_alarm(s, real);
    if (alarm.trouble && !floats)
        return alarm;
    return VERDICT(real && s->value <= limit - COOLED_BY ? SENSOR_WELL : SENSOR_UNSURE);
}

/* 0 if it has none that makes sense. */
static int64_t least_rpm(const struct sensor *s)
{
    const int64_t min = s->limits[LIMIT_MIN];
    const bool unset = s->traits & MAY_FLOAT &&
                       (min < LEAST_FAN_LIMIT || min > MOST_FAN_LIMIT || min == UNSET_FAN_LIMIT);
    return min < 0 || unset || s->traits & MAY_REST ? 0 : min;
}

/* A header with no fan reads 0, as a dead fan does. Only a minimum or its past tells them apart. */
static struct sensor_verdict assess_fan(const struct sensor *s)
{
    const bool floats = s->traits & MAY_FLOAT, rings = s->flags & (FLAG_ALARM | LOW_ALARMS);
    const int64_t least = least_rpm(s);
    if (s->flags & FLAG_FAULT || (rings && !floats && !has_limit(s, LIMIT_MIN)))
        return VERDICT(SENSOR_FAN_FAILED);
    if (s->value > 0 && s->value >= least)
        return VERDICT(SENSOR_WELL);
    if (s->value < 0 || s->told_to_stop)
        return VERDICT(SENSOR_UNSURE);
    const bool too_slow = least && (rings || !(s->has_flags & ALARMS)) &&
                          (!s->value || !floats || s->has_worked),
               stopped = !s->value && s->has_spun && !(s->traits & MAY_REST);
    return too_slow || stopped ? VERDICT(SENSOR_FAN_FAILED, least) : VERDICT(SENSOR_UNSURE);
}

struct window {
    int64_t low, high; /* each 0 if there is none */
    bool unset;        /* it has limits, and they make no sense */
};

static struct window find_window(const struct sensor *s)
{
    const int64_t *limits = s->limits;
    const bool has_low = has_limit(s, LIMIT_MIN) || has_limit(s, LIMIT_LCRIT),
               has_high = has_limit(s, LIMIT_MAX) || has_limit(s, LIMIT_CRIT);
    int64_t low = limits[limits[LIMIT_MIN] > 0 ? LIMIT_MIN : LIMIT_LCRIT],
            high = limits[limits[LIMIT_MAX] > 0 ? LIMIT_MAX : LIMIT_CRIT];
    low = low > 0 ? low : 0;
    high = high > 0 ? high : 0;
    const bool narrow = low && high > low && high - low <= low / 2;
    const bool unset = (low || high ? high && low >= high : has_low || has_high) ||
                       (s->traits & MAY_FLOAT && has_low && has_high && !narrow);
    if (s->traits & TWELVE_VOLTS && (unset || !(low || high)))
        return (struct window){LOW_12_VOLTS, HIGH_12_VOLTS, unset};
    return unset ? (struct window){.unset = true} : (struct window){low, high};
}

/* Of a voltage, a current or a power. A rail that reads about 0 may feed an empty socket. */
static struct sensor_verdict assess_level(const struct sensor *s)
{
    const struct window window = find_window(s);
    const bool known = s->value != SENSOR_NONE, rings = s->flags & ALARMS && !window.unset,
               vouched = rings && !(s->traits & MAY_FLOAT);
    if (s->traits & SUPPLY_INPUT &&
        (s->flags & LOW_ALARMS ||
         (known && s->value < (window.low ? window.low / 2 : DEAD_MILLIVOLTS))))
        return VERDICT(SENSOR_NO_INPUT);
    const bool low = known && window.low && s->value < window.low,
               high = window.high && s->value > window.high &&
                      (s->kind != SENSOR_POWER || rings); /* its `max` may be a cap */
    if (!low && !high)
        return VERDICT(vouched ? SENSOR_IN_ALARM : known ? SENSOR_WELL : SENSOR_UNSURE);
    const bool near = low ? s->value >= window.low / 2 : s->value / 2 <= window.high,
               denied = s->has_flags & ALARMS && !rings && !window.unset;
    return vouched || s->has_worked || (near && !denied)
               ? VERDICT(SENSOR_BEYOND_LIMIT, low ? window.low : window.high)
               : VERDICT(SENSOR_UNSURE);
}

struct sensor_verdict sensor_assess(const struct sensor *s)
{
    if (s->unused)
        return VERDICT(SENSOR_UNSURE);
    if (s->kind == SENSOR_FAN)
        return assess_fan(s);
    if (s->flags & FLAG_FAULT)
        return VERDICT(s->traits & MAY_FLOAT && !s->has_worked ? SENSOR_UNSURE : SENSOR_BROKEN);
    return s->kind == SENSOR_TEMPERATURE ? assess_temperature(s) : assess_level(s);
}
