/* The rules for temperatures, and for CPUs that are slowed down by heat. */
#ifndef AGENT_RULES_HEAT_H
#define AGENT_RULES_HEAT_H

#include "agent/rules/rules.h"

/* In thousandths of a degree Celsius. */
struct heat_reading {
    const char *sensor, *label;
    int64_t now, before; /* INT64_MIN if there was no reading before */
    int64_t limit;
};

void heat_judge(struct rule_context ctx, const struct heat_reading *reading);

/* Whether `throttles` more in `seconds` are too many. `trend` is the CPU's level for trend_fills.
 */
bool heat_throttles_too_often(float *trend, uint64_t throttles, double seconds);

/* Every CPU repeats its package's count, so one finding stands for the package. */
void heat_raise_throttled(struct rule_context ctx, const char *cpu, const char *package);

#endif
