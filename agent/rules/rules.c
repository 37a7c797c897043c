#include "agent/rules/rules.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/hash.h"

void rules_init(struct rules *rules, struct node_state *state)
{
    node_state_init(state);
    rules->state = state;
    pthread_mutex_init(&rules->lock, NULL);
}

void rule_raise(struct rule_context ctx, const struct evidence *evidence, const char *format, ...)
{
    char message[sizeof(struct finding){0}.message];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    findings_raise(rule_findings(ctx), ctx.now, evidence, message);
}

void rule_close(struct rule_context ctx, enum rule rule, const char *device, uint32_t code,
                const char *because)
{
    findings_close(rule_findings(ctx), ctx.now, rule, device, code, because);
}

bool rule_is_open(struct rule_context ctx, enum rule rule, const char *device, uint32_t code)
{
    return findings_count(rule_findings(ctx), rule, device, code) != 0;
}

bool rule_has_watermark(struct rule_context ctx, const struct evidence *e)
{
    return watermarks_have(rule_watermarks(ctx), rule_table[e->rule].name, e->code, e->device);
}

uint64_t rule_get_watermark(struct rule_context ctx, const struct evidence *e)
{
    return watermarks_get(rule_watermarks(ctx), rule_table[e->rule].name, e->code, e->device);
}

void rule_set_watermark(struct rule_context ctx, const struct evidence *e, uint64_t value)
{
    watermarks_set(rule_watermarks(ctx), rule_table[e->rule].name, e->code, e->device, value);
}

static bool in_grace(struct rule_context ctx)
{
    return ctx.now.steady_ms < ctx.rules->state->grace.until_ms;
}

/* The rules share the watermarks of arrivals, and each has its own range of their codes. */
static uint32_t arrival_code(const struct evidence *e)
{
    return (uint32_t)hash_fnv1a(rule_table[e->rule].name, strlen(rule_table[e->rule].name)) +
           e->code;
}

bool rule_awaits(struct rule_context ctx, const struct evidence *e)
{
    if (!in_grace(ctx) ||
        watermarks_have(rule_watermarks(ctx), WATERMARK_ARRIVED, arrival_code(e), e->device))
        return false;
    grace_await(&ctx.rules->state->grace, e->rule, e->code, e->device);
    return true;
}

void rule_arrived(struct rule_context ctx, const struct evidence *e)
{
    if (!in_grace(ctx))
        return;
    watermarks_set(rule_watermarks(ctx), WATERMARK_ARRIVED, arrival_code(e), e->device, 1);
    grace_arrive(&ctx.rules->state->grace, e->rule, e->code, e->device);
}

uint64_t rule_fell(struct rule_context ctx, const struct evidence *e)
{
    const uint64_t best = rule_get_watermark(ctx, e);
    if (e->observed < best)
        return rule_awaits(ctx, e) ? 0 : best;
    if (e->observed)
        rule_arrived(ctx, e);
    else if (in_grace(ctx)) /* it is no longer expected */
        grace_arrive(&ctx.rules->state->grace, e->rule, e->code, e->device);
    if (e->observed > best)
        rule_set_watermark(ctx, e, e->observed);
    rule_close(ctx, e->rule, e->device, e->code, "it is back as it was");
    return 0;
}

bool rule_rose(struct rule_context ctx, const struct evidence *e)
{
    const uint64_t accepted = rule_get_watermark(ctx, e);
    if (e->observed < accepted)
        rule_set_watermark(ctx, e, e->observed);
    if (e->observed <= accepted && !(rule_table[e->rule].traits & LASTING))
        rule_close(ctx, e->rule, e->device, e->code, "a reset has cleared the count");
    return e->observed > accepted;
}
