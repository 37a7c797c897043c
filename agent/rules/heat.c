#include "agent/rules/heat.h"

#include <stdio.h>

#include "agent/rules/trend.h"

enum { COOLED_BY = 5000, THROTTLE_LIMIT = 10 };

void heat_judge(struct rule_context ctx, const struct heat_reading *reading)
{
    if (reading->now >= reading->limit && reading->before >= reading->limit)
        rule_raise(ctx, &(struct evidence){RULE_overheated, reading->sensor},
                   "%s is at %d C, and its critical temperature is %d C", reading->label,
                   (int)(reading->now / 1000), (int)(reading->limit / 1000));
    else if (reading->now <= reading->limit - COOLED_BY)
        rule_close(ctx, RULE_overheated, reading->sensor, 0, "it has cooled");
}

bool heat_throttles_too_often(float *trend, uint64_t throttles, double seconds)
{
    return trend_fills(trend, throttles, THROTTLE_LIMIT, seconds);
}

void heat_raise_throttled(struct rule_context ctx, const char *cpu, const char *package)
{
    char device[32];
    snprintf(device, sizeof device, "package%.16s", package);
    rule_raise(ctx, &(struct evidence){RULE_cpu_throttled, device, .echo = true},
               "cpu%s is being throttled for heat, over %d times an hour", cpu, THROTTLE_LIMIT);
}
