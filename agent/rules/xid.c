#include "agent/rules/xid.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/log.h"

enum action { IGNORE, JOB = AS_JOBS_FAULT, WARN = AS_WARNING, DRAIN = AS_CRITICAL, BY_DETAIL };

enum { XID_RECOVERY = 154, SUSPECT_JOBS = 3 };

#define DEBUG_JOB "tell the job's owner; compute-sanitizer finds most such bugs"
#define INSPECT "drain the node, and run NVIDIA's diagnostics on the GPU"

static const struct xid {
    uint8_t first, last, action;
    const char *meaning, *remedy;
} xids[] = {
    {13, 13, JOB, "engine exception", DEBUG_JOB},
    {31, 31, JOB, "page fault", DEBUG_JOB},
    {32, 32, JOB, "corrupt command stream", DEBUG_JOB},
    {43, 43, IGNORE, "processing stopped"},
    {45, 45, IGNORE, "clean-up after another error"},
    {46, 46, DRAIN, "timeout", DRAIN_RESET},
    {48, 48, DRAIN, "double-bit ECC error", DRAIN_RESET},
    {62, 62, DRAIN, "firmware halt", DRAIN_RESET},
    {63, 63, WARN, "memory row remapped", RESET_WHEN_IDLE},
    {64, 64, DRAIN, "row remapping failed", INSPECT},
    {74, 74, DRAIN, "NVLink error", INSPECT},
    {79, 79, DRAIN, "off the bus", DRAIN_REBOOT},
    {92, 92, WARN, "many single-bit ECC errors", "watch whether they grow"},
    {94, 94, WARN, "contained memory error", "restart the job, and check the GPU's row remaps"},
    {95, 95, DRAIN, "uncontained memory error", DRAIN_RESET},
    {109, 109, DRAIN, "context switch timeout", DRAIN_RESET},
    {110, 110, DRAIN, "security fault", DRAIN_RESET},
    {119, 120, DRAIN, "GSP firmware fault", DRAIN_RESET},
    {121, 121, WARN, "chip-to-chip link error"},
    {136, 136, DRAIN, "link training failed", DRAIN_RESET},
    {140, 140, DRAIN, "unrecovered ECC error", DRAIN_RESET},
    {143, 143, DRAIN, "initialisation failed", DRAIN_RESET},
    {144, 150, BY_DETAIL, "NVLink error"},
    {154, 154, BY_DETAIL, "recovery action changed"},
    {156, 156, DRAIN, "resource retirement", DRAIN_RESET},
    {158, 158, DRAIN, "fatal timeout", DRAIN_RESET},
    {0, 0, WARN, "not in Picket's table"},
};

static bool read_override(struct word item, uint64_t *code, enum action *action)
{
    static const char *const names[] = {
        [IGNORE] = "ignore", [JOB] = "job", [WARN] = "warning", [DRAIN] = "critical"};
    const char *at = item.chars;
    if (!scan_number(&at, ':', code) || at[-1] != ':')
        return false;
    const struct word name = {at, item.length - (size_t)(at - item.chars)};
    for (*action = IGNORE; *action <= DRAIN; ++*action)
        if (word_is(name, names[*action]))
            return true;
    return false;
}

bool xid_check_overrides(const char *list, struct error *err)
{
    uint64_t code;
    enum action action;
    for (struct word item; list && (item = scan_item(&list)).length;)
        if (!read_override(item, &code, &action))
            return FAIL(err, "write CODE:ignore, CODE:job, CODE:warning or CODE:critical",
                        "xid cannot have \"%.*s\"", (int)item.length, item.chars);
    return true;
}

/* Xid 154 prints the action that the driver now asks for: 0 none, 1 reset, 2 reboot, 3 stop
 * peer-to-peer traffic, 4 drain and reset. */
static enum action follow_detail(struct rule_context ctx, struct evidence *evidence,
                                 const char *detail)
{
    if (evidence->code != XID_RECOVERY) {
        const bool fatal = strstr(detail, " Fatal") != NULL;
        evidence->remedy = fatal ? DRAIN_RESET : NULL;
        return fatal ? DRAIN : WARN;
    }
    const char *digits = scan_past(detail, " to 0x");
    const unsigned long wanted = digits ? strtoul(digits, NULL, 16) : 3;
    if (!wanted)
        rule_close(ctx, RULE_xid, evidence->device, XID_RECOVERY,
                   "the driver asks for nothing more");
    evidence->remedy = wanted == 2 ? DRAIN_REBOOT : wanted == 3 ? RESET_WHEN_IDLE : DRAIN_RESET;
    return !wanted ? IGNORE : wanted == 3 ? WARN : DRAIN;
}

/* One job's bug is the job's. The same from one job after another points at the GPU. */
static void count_jobs(struct rule_context ctx, const char *device)
{
    struct rules *rules = ctx.rules;
    const uint32_t job = job_table_key(&rules->state->jobs);
    if (job <= JOBS_IDLE_KEY)
        return;
    pthread_mutex_lock(&rules->lock);
    struct xid_tally *tally = rules->xid_tallies, *const last = tally + XID_MOST_GPUS - 1;
    while (tally < last && tally->device[0] && strcmp(tally->device, device) != 0)
        tally++;
    if (strcmp(tally->device, device) != 0 || ctx.now.steady_ms - tally->first_ms > DAY_MS) {
        *tally = (struct xid_tally){.first_ms = ctx.now.steady_ms};
        snprintf(tally->device, sizeof tally->device, "%s", device);
    }
    const uint32_t jobs = tally->last_job == job ? 0 : ++tally->jobs;
    tally->last_job = job;
    pthread_mutex_unlock(&rules->lock);
    if (jobs >= SUSPECT_JOBS)
        rule_raise(ctx, &(struct evidence){RULE_xid_across_jobs, device},
                   "%u different jobs have had Xid errors on this GPU within a day", jobs);
}

void xid_judge(struct rule_context ctx, struct evidence evidence, const char *detail)
{
    const struct xid *xid = xids;
    while (xid->first && (evidence.code < xid->first || evidence.code > xid->last))
        xid++;
    evidence.rule = RULE_xid;
    evidence.remedy = xid->remedy;
    enum action action =
        xid->action == BY_DETAIL ? follow_detail(ctx, &evidence, detail) : xid->action;
    const char *list = ctx.rules->xid_overrides;
    for (struct word item; list && (item = scan_item(&list)).length;) {
        uint64_t code;
        enum action wanted;
        if (read_override(item, &code, &wanted) && code == evidence.code && wanted != action) {
            action = wanted;
            evidence.remedy = action == DRAIN ? INSPECT : NULL;
        }
    }
    if (action == IGNORE) {
        if (!evidence.age_ms && !evidence.echo && rule_findings(ctx)->interval_ms)
            log_line("noted Xid %u (%s) on %s", evidence.code, xid->meaning, evidence.device);
        return;
    }
    evidence.weight = (unsigned)action;
    rule_raise(ctx, &evidence, "Xid %u (%s)%s%.300s", evidence.code, xid->meaning,
               *detail ? ": " : "", detail);
    if (action == JOB && !evidence.age_ms)
        count_jobs(ctx, evidence.device);
}
