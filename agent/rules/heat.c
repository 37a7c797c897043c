#include "agent/rules/heat.h"

#include <stdio.h>

#include "agent/rules/trend.h"

enum { THROTTLE_LIMIT = 10 };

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
