#include "agent/rules/links.h"

#include <inttypes.h>

#include "agent/rules/trend.h"

enum { DROP_LIMIT = 3, ERROR_LIMIT = 100 };

void link_judge_up(const char *device, bool up, bool critical, const char *state)
{
    const struct evidence evidence = {RULE_link_down, device, 0, up,
                                      critical ? AS_CRITICAL : AS_WARNING};
    if (watermarks_fell(&evidence))
        findings_raise(&evidence, "the link was up, and is now %s", state);
}

void link_judge_size(const char *device, enum link_measure measure, uint64_t size)
{
    static const char *const units[] = {"PCIe lanes", "PCIe lanes", "lanes", "Mb/s", "NVLinks up"};
    const struct evidence evidence = {RULE_link_narrow, device, measure, size};
    const uint64_t was = size || measure == NVLINKS ? watermarks_fell(&evidence) : 0;
    /* Fewer lanes mean less speed, and are one fault. */
    if (was && (measure != MEGABITS || !findings_are_open(RULE_link_narrow, device, FABRIC_LANES)))
        findings_raise(&evidence, "it has %" PRIu64 " %s, and had %" PRIu64, size, units[measure],
                       was);
}

void link_judge_drops(const char *device, float *level, uint64_t drops, double seconds)
{
    if (trend_fills(level, drops, DROP_LIMIT, seconds))
        findings_raise(&(struct evidence){RULE_link_flapping, device},
                       "the link is flapping: it has gone down at least %d times within an hour",
                       DROP_LIMIT);
}

void link_judge_errors(const char *device, float *level, uint64_t errors, double seconds,
                       const char *kind)
{
    if (trend_fills(level, errors, ERROR_LIMIT, seconds))
        findings_raise(&(struct evidence){RULE_link_errors, device},
                       "%s are growing by over %d an hour: %" PRIu64 " more just now", kind,
                       ERROR_LIMIT, errors);
}
