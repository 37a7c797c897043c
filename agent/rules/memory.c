#include "agent/rules/memory.h"

#include <inttypes.h>

#include "agent/rules/trend.h"

enum { CORRECTED_LIMIT = 100 };

void memory_judge(struct rule_context ctx, const struct memory_reading *reading, float *trend)
{
    const struct evidence uncorrected = {RULE_memory_uncorrectable, reading->controller, 0,
                                         reading->uncorrected};
    if (reading->has_uncorrected && rule_rose(ctx, &uncorrected)) {
        char module[MODULE_NAME_CHARS] = "";
        reading->name_module(reading, false, module);
        rule_raise(ctx, &uncorrected, "EDAC counts %" PRIu64 " uncorrectable memory errors%s%s",
                   reading->uncorrected, *module ? ", most on " : "", module);
    }
    if (trend_fills(trend, reading->more_corrected, CORRECTED_LIMIT, reading->seconds)) {
        char module[MODULE_NAME_CHARS] = "";
        reading->name_module(reading, true, module);
        rule_raise(ctx, &(struct evidence){RULE_memory_corrected, reading->controller},
                   "EDAC's corrected memory errors are growing by over %d an hour%s%s",
                   CORRECTED_LIMIT, *module ? ", most on " : "", module);
    }
}
