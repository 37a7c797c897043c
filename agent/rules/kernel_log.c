#include "agent/rules/kernel_log.h"

#include <stdio.h>
#include <stdlib.h>

#include "agent/rules/trend.h"
#include "agent/rules/xid.h"

enum { CORRECTED_LIMIT = 10, PCIE_LIMIT = 100, UNCORRECTED_BIT = 61 };

enum treatment { AT_ONCE, IF_IT_TRENDS, WORSE_IF_REPEATED, BY_STATUS };

#define ADDRESS "" /* the device is the message's PCI address */

/* The first that matches counts. A process chooses its own name, of up to 15 characters, and names
 * appear in messages. So a phrase is longer than that, or has a '^' and must start the message. */
static const struct pattern {
    const char *phrase;
    uint8_t rule, weight, treatment;
    const char *device_after;
} patterns[] = {
    {"^Memory cgroup out of memory: Kill", RULE_oom_kill, AS_JOBS_FAULT},
    {"^Out of memory", RULE_oom_kill},
    {"blocked for more than", RULE_hung_task},
    {"soft lockup - CPU#", RULE_lockup, AS_RULED, WORSE_IF_REPEATED},
    {"Watchdog detected hard LOCKUP", RULE_lockup, AS_CRITICAL},
    {"self-detected hard LOCKUP", RULE_lockup, AS_CRITICAL},
    {"[Hardware Error]: event severity: corrected", RULE_machine_check, AS_RULED, IF_IT_TRENDS},
    {"[Hardware Error]: event severity: recoverable", RULE_machine_check, AS_CRITICAL},
    {"[Hardware Error]: event severity: fatal", RULE_machine_check, AS_CRITICAL},
    {"[Hardware Error]: Uncorrected", RULE_machine_check, AS_CRITICAL},
    {"^mce: Uncorrected", RULE_machine_check, AS_CRITICAL},
    {"^Memory failure: ", RULE_machine_check, AS_CRITICAL},
    {"^mce: [Hardware Error]", RULE_machine_check, AS_RULED, BY_STATUS},
    {"UE memory read error", RULE_machine_check, AS_CRITICAL},
    {"UE memory scrubbing error", RULE_machine_check, AS_CRITICAL},
    {"CE memory read error", RULE_machine_check, AS_RULED, IF_IT_TRENDS},
    {"Remounting filesystem read-only", RULE_filesystem_read_only, AS_RULED, AT_ONCE, " ("},
    {"Shutting down filesystem", RULE_filesystem_read_only, AS_RULED, AT_ONCE, " ("},
    {"^EXT4-fs error", RULE_io_error, AS_RULED, AT_ONCE, "(device "},
    {"^Buffer I/O error on device", RULE_io_error, AS_RULED, AT_ONCE, "device "},
    {"^Buffer I/O error", RULE_io_error, AS_RULED, AT_ONCE, "dev "},
    {"critical medium error, dev ", RULE_io_error, AS_RULED, AT_ONCE, ", dev "},
    {"^I/O error, dev ", RULE_io_error, AS_RULED, AT_ONCE, ", dev "},
    {": I/O error, dev ", RULE_io_error, AS_RULED, AT_ONCE, ", dev "},
    {"PCIe Bus Error: severity=Corr", RULE_link_errors, AS_RULED, IF_IT_TRENDS, ADDRESS},
    {"PCIe Bus Error: severity=", RULE_link_errors, AS_RULED, AT_ONCE, ADDRESS},
    {"Detected insufficient power on the PCIe slot", RULE_link_errors, AS_RULED, AT_ONCE, ADDRESS},
    {"High Temperature", RULE_overheated, AS_RULED, AT_ONCE, ADDRESS},
    {"RmInitAdapter failed", RULE_gpu_unreadable, AS_RULED, AT_ONCE, ADDRESS},
    {"^LustreError", RULE_lustre_error},
};

/* "NVRM: Xid (PCI:0000:38:00): 13, pid=...". Only the address and the first code are certain. */
static bool read_xid(const char *at, struct evidence *evidence, char *address, const char **detail)
{
    uint64_t code;
    *detail = scan_past(at, "):");
    if (!*detail || !scan_address(at, address) || !scan_number(detail, ',', &code) ||
        code >= ANY_CODE)
        return false;
    *detail += strspn(*detail, " ");
    evidence->code = (uint32_t)code;
    evidence->device = address;
    return true;
}

static bool judge_nvidia(struct rule_context ctx, const char *message, struct evidence evidence)
{
    char address[ADDRESS_CHARS];
    const char *detail, *xid = scan_prefix(message, "NVRM: Xid (");
    const char *sxid = scan_prefix(message, "nvidia-nvswitch") || scan_prefix(message, "SXid (")
                           ? scan_past(message, "SXid (")
                           : NULL;
    if (xid && read_xid(xid, &evidence, address, &detail)) {
        xid_judge(ctx, evidence, detail);
    } else if (sxid && read_xid(sxid, &evidence, address, &detail)) {
        evidence.rule = RULE_sxid;
        evidence.weight = scan_prefix(detail, "Fatal") ? AS_CRITICAL : AS_WARNING;
        rule_raise(ctx, &evidence, "NVSwitch SXid %u: %.300s", evidence.code, detail);
    } else if (scan_prefix(message, "NVRM: ") && strstr(message, "fallen off the bus")) {
        evidence.rule = RULE_gpu_lost;
        evidence.code = XID_OFF_THE_BUS;
        evidence.device = scan_address(message, address) ? address : "nvidia";
        if (!rule_is_open(ctx, RULE_xid, evidence.device, XID_OFF_THE_BUS))
            rule_raise(ctx, &evidence, "the GPU has fallen off the bus, says the driver");
    } else {
        return false;
    }
    return true;
}

static const char *find_device(const struct pattern *pattern, const char *message,
                               char device[FINDING_DEVICE_CHARS])
{
    const char *name = pattern->device_after ? scan_past(message, pattern->device_after) : NULL;
    if (name && !pattern->device_after[0])
        return scan_address(message, device) ? device : NULL;
    if (name)
        snprintf(device, FINDING_DEVICE_CHARS, "%.*s", (int)strcspn(name, " ,):"), name);
    return name ? device : NULL;
}

/* "CPU 3: Machine Check: 0 Bank 5: be00000000800400", whose last word is the bank's status. */
static bool is_uncorrected(const char *message)
{
    const char *bank = scan_past(message, " Bank "), *status = bank ? scan_past(bank, ": ") : NULL;
    return status && strtoull(status, NULL, 16) >> UNCORRECTED_BIT & 1;
}

static bool trends(struct rule_context ctx, enum rule rule, int64_t age_ms)
{
    const bool pcie = rule == RULE_link_errors;
    struct timed_trend *trend = pcie ? &ctx.rules->pcie_errors : &ctx.rules->corrected_errors;
    const int64_t time_ms = ctx.now.steady_ms - age_ms;
    const double seconds = time_ms > trend->last_ms ? (double)(time_ms - trend->last_ms) / 1e3 : 0;
    trend->last_ms = time_ms;
    return trend_fills(&trend->level, 1, pcie ? PCIE_LIMIT : CORRECTED_LIMIT, seconds);
}

static void apply(struct rule_context ctx, const struct pattern *pattern, const char *message,
                  struct evidence evidence)
{
    char device[FINDING_DEVICE_CHARS];
    evidence.rule = pattern->rule;
    evidence.weight = pattern->weight;
    evidence.device = find_device(pattern, message, device);
    /* The code keeps these apart from what other sources raise and close under the same rule. */
    evidence.code = !(rule_table[pattern->rule].traits & EVENT) || pattern->weight == AS_JOBS_FAULT;
    if (pattern->weight == AS_JOBS_FAULT)
        evidence.remedy = "the job went over its memory limit: tell its owner";
    if (pattern->treatment == BY_STATUS && is_uncorrected(message))
        evidence.weight = AS_CRITICAL;
    if (pattern->treatment == WORSE_IF_REPEATED && rule_is_open(ctx, RULE_lockup, NULL, ANY_CODE))
        evidence.weight = AS_CRITICAL;
    if (pattern->treatment != IF_IT_TRENDS)
        rule_raise(ctx, &evidence, "the kernel says: %.300s", message);
    else if (trends(ctx, pattern->rule, evidence.age_ms))
        rule_raise(ctx, &evidence, "corrected errors are coming fast: %.300s", message);
}

bool kernel_log_judge(struct rule_context ctx, const char *message, int64_t age_ms)
{
    /* These quote paths and arguments, which a user chooses. */
    static const char *const quoting[] = {"audit", "oom-kill:", "Task in ", "Memory cgroup stats",
                                          NULL};
    const struct evidence evidence = {.age_ms = age_ms};
    if (name_starts_with(message, quoting))
        return false;
    if (judge_nvidia(ctx, message, evidence))
        return true;
    for (const struct pattern *p = patterns; p < patterns + sizeof patterns / sizeof *p; p++) {
        if (p->phrase[0] == '^' ? scan_prefix(message, p->phrase + 1)
                                : strstr(message, p->phrase)) {
            apply(ctx, p, message, evidence);
            return true;
        }
    }
    return false;
}
