#include "agent/rules/kernel_line.h"

#include <stdio.h>

#include "agent/rules/trend.h"

enum { CORRECTED_LIMIT = 10, PCIE_LIMIT = 100 };

void kernel_line_raise(struct rule_context ctx, const struct kernel_line *line,
                       struct evidence evidence)
{
    const bool old_news = line->at_boot && evidence.rule == RULE_machine_check;
    evidence.weight = old_news ? AS_WARNING : evidence.weight;
    evidence.age_ms = line->age_ms;
    rule_raise(ctx, &evidence, "the kernel %s: %.300s",
               old_news ? "found this as it booted" : "says", line->text);
}

void kernel_line_count(struct rule_context ctx, const struct kernel_line *line,
                       struct evidence evidence, struct timed_trend *trend)
{
    const int64_t time_ms = ctx.now.steady_ms - line->age_ms;
    const double seconds = time_ms > trend->last_ms ? (double)(time_ms - trend->last_ms) / 1e3 : 0;
    const float limit = evidence.rule == RULE_link_errors ? PCIE_LIMIT : CORRECTED_LIMIT;
    trend->last_ms = time_ms;
    evidence.age_ms = line->age_ms;
    if (trend_fills(&trend->level, 1, limit, seconds))
        rule_raise(ctx, &evidence, "corrected errors are coming fast: %.300s", line->text);
}

void kernel_line_hold(struct rule_context ctx, const struct kernel_line *line, enum rule rule)
{
    struct held_line *held = &ctx.rules->log.held;
    *held = (struct held_line){rule, line->age_ms, line->at_boot};
    snprintf(held->text, sizeof held->text, "%s", line->text);
}

void kernel_line_release(struct rule_context ctx, const char *device)
{
    struct held_line *held = &ctx.rules->log.held;
    if (held->text[0])
        kernel_line_raise(ctx, &(struct kernel_line){held->text, held->age_ms, held->at_boot},
                          (struct evidence){held->rule, device, .weight = AS_WARNING});
    held->text[0] = '\0';
}
