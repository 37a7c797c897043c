#include "agent/rules/links.h"

#include <inttypes.h>

#include "agent/rules/trend.h"

enum { DROP_LIMIT = 3, ERROR_LIMIT = 100 };

void link_judge_up(struct rule_context ctx, const char *device, bool up, bool critical,
                   const char *state)
{
    const struct evidence evidence = {RULE_link_down, device, 0, up,
                                      critical ? AS_CRITICAL : AS_WARNING};
    if (rule_fell(ctx, &evidence))
        rule_raise(ctx, &evidence, "the link was up, and is now %s", state);
}

void link_turned_off(struct rule_context ctx, const char *device)
{
    const struct evidence evidence = {RULE_link_down, device};
    if (rule_get_watermark(ctx, &evidence))
        rule_set_watermark(ctx, &evidence, 0);
    link_judge_up(ctx, device, false, false, "");
}

void link_driver_unloaded(struct rule_context ctx, const char *device)
{
    const struct evidence evidence = {RULE_link_down, device, .weight = AS_WARNING};
    if (!rule_get_watermark(ctx, &evidence))
        return;
    rule_raise(ctx, &evidence, "the link was up, and its adapter's driver has been unloaded");
    rule_set_watermark(ctx, &evidence, 0);
}

void link_forget_findings(struct rule_context ctx, const char *device)
{
    struct grace *grace = &ctx.rules->state->grace;
    rule_close(ctx, RULE_link_down, device, 0, "the link has another name");
    rule_close(ctx, RULE_link_narrow, device, ANY_CODE, "the link has another name");
    grace_arrive(grace, RULE_link_down, 0, device);
    for (uint32_t measure = FABRIC_LANES; measure <= MEGABITS; measure++)
        grace_arrive(grace, RULE_link_narrow, measure, device);
}

void link_judge_size(struct rule_context ctx, const char *device, enum link_measure measure,
                     uint64_t size)
{
    static const char *const units[] = {"PCIe lanes", "PCIe lanes", "lanes", "Mb/s", "NVLinks up"};
    const struct evidence evidence = {RULE_link_narrow, device, measure, size};
    const uint64_t was = size || measure == NVLINKS ? rule_fell(ctx, &evidence) : 0;
    /* Fewer lanes mean less speed, and are one fault. */
    if (was && (measure != MEGABITS || !rule_is_open(ctx, RULE_link_narrow, device, FABRIC_LANES)))
        rule_raise(ctx, &evidence, "it has %" PRIu64 " %s, and had %" PRIu64, size, units[measure],
                   was);
}

void link_judge_drops(struct rule_context ctx, const char *device, float *level, uint64_t drops,
                      double seconds)
{
    if (trend_fills(level, drops, DROP_LIMIT, seconds))
        rule_raise(ctx, &(struct evidence){RULE_link_flapping, device},
                   "the link is flapping: it has gone down at least %d times within an hour",
                   DROP_LIMIT);
}

void link_judge_errors(struct rule_context ctx, const char *device, float *level, uint64_t errors,
                       double seconds, const char *kind)
{
    if (trend_fills(level, errors, ERROR_LIMIT, seconds))
        rule_raise(ctx, &(struct evidence){RULE_link_errors, device},
                   "%s are growing by over %d an hour: %" PRIu64 " more just now", kind,
                   ERROR_LIMIT, errors);
}

void link_judge_saturation(struct rule_context ctx, const char *device, const char *counter)
{
    if (counter)
        rule_raise(ctx, &(struct evidence){RULE_link_saturated, device},
                   "%s is saturated: it has stuck at its greatest value", counter);
    else
        rule_close(ctx, RULE_link_saturated, device, 0, "the counters were cleared");
}

void link_judge_aer(struct rule_context ctx, const char *device, uint64_t nonfatal, uint64_t fatal)
{
    if (nonfatal)
        rule_raise(ctx, &(struct evidence){RULE_link_errors, device},
                   "AER has counted an uncorrectable PCIe error that was not fatal");
    if (fatal)
        rule_raise(ctx, &(struct evidence){RULE_pcie_fatal, device},
                   "AER has counted a fatal PCIe error");
}
