/* The rule for CPUs that are slowed down by heat. */
#ifndef AGENT_RULES_HEAT_H
#define AGENT_RULES_HEAT_H

#include "agent/rules/rules.h"

/* Whether `throttles` more in `seconds` are too many. `trend` is the CPU's level for trend_fills.
 */
bool heat_throttles_too_often(float *trend, uint64_t throttles, double seconds);

/* Every CPU repeats its package's count, so one finding stands for the package. */
void heat_raise_throttled(struct rule_context ctx, const char *cpu, const char *package);

#endif
