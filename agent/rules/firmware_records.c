/* The lines are those of drivers/firmware/efi/cper.c in Linux 6.12:
 *
 *   {1}[Hardware Error]: event severity: recoverable
 *   {1}[Hardware Error]:  Error 0, type: recoverable
 *   {1}[Hardware Error]:   section_type: PCIe error
 *   {1}[Hardware Error]:   device_id: 0000:3b:00.0
 *
 * A record from the boot before (BERT, in drivers/acpi/apei/bert.c) has no number in braces. */
#include "agent/rules/firmware_records.h"

#include <stdio.h>

static enum record_severity severity_of(const char *word)
{
    return scan_prefix(word, "corrected")     ? RECORD_CORRECTED
           : scan_prefix(word, "recoverable") ? RECORD_RECOVERABLE
           : scan_prefix(word, "fatal")       ? RECORD_FATAL
                                              : RECORD_INFORMS;
}

/* Recoverable means that the kernel can go on. In memory or a processor, data is lost all the same.
 * PCIe sends again, as with native AER, and what a vendor's own section means is not known. */
static void judge_section(struct rule_context ctx, struct kernel_line line, const char *type)
{
    struct log_state *log = &ctx.rules->log;
    const bool loses_data = strstr(type, "memory error") || strstr(type, "processor error");
    char text[sizeof log->held.text];
    snprintf(text, sizeof text, "the firmware reports %s error: %s",
             log->severity == RECORD_CORRECTED ? "a corrected" : "an uncorrected", type);
    line.text = text;
    log->in_pcie_section = strstr(type, "PCIe error") != NULL;
    log->held.text[0] = '\0';
    if (log->severity == RECORD_RECOVERABLE && log->in_pcie_section)
        kernel_line_hold(ctx, &line, RULE_link_errors);
    else if (log->severity == RECORD_RECOVERABLE)
        kernel_line_raise(
            ctx, &line,
            (struct evidence){RULE_machine_check, .weight = loses_data ? AS_CRITICAL : AS_WARNING});
    else if (log->severity == RECORD_CORRECTED && !log->in_pcie_section)
        kernel_line_count(ctx, &line, (struct evidence){RULE_machine_check}, &log->firmware_errors);
}

static void name_device(struct rule_context ctx, const struct kernel_line *line,
                        const char *address)
{
    struct log_state *log = &ctx.rules->log;
    kernel_line_release(ctx, address);
    if (log->severity == RECORD_CORRECTED)
        kernel_line_count(ctx, line, (struct evidence){RULE_link_errors, address},
                          &log->firmware_pcie_errors);
    log->in_pcie_section = false;
}

bool firmware_record_judge(struct rule_context ctx, const struct kernel_line *whole_line)
{
    struct log_state *log = &ctx.rules->log;
    struct kernel_line line = *whole_line;
    const bool numbered = line.text[0] == '{';
    const char *rest = numbered ? line.text + 1 + strspn(line.text + 1, "0123456789") : line.text;
    if (!(rest = scan_prefix(rest, numbered ? "}[Hardware Error]: " : "[Hardware Error]: ")))
        return false;
    rest += strspn(rest, " ");
    line.at_boot |= !numbered;

    const char *value;
    char address[ADDRESS_CHARS];
    if ((value = scan_prefix(rest, "event severity: "))) {
        kernel_line_release(ctx, NULL);
        log->severity = severity_of(value);
        log->in_fatal_record = log->severity == RECORD_FATAL;
        if (log->in_fatal_record)
            kernel_line_raise(ctx, &line,
                              (struct evidence){RULE_machine_check, .weight = AS_CRITICAL});
        else if (log->severity == RECORD_RECOVERABLE) /* in case no section follows */
            kernel_line_hold(ctx, &line, RULE_machine_check);
    } else if (scan_prefix(rest, "Error ") && (value = scan_past(rest, ", type: "))) {
        if (log->in_pcie_section)
            kernel_line_release(ctx, NULL);
        log->severity = log->in_fatal_record ? RECORD_FATAL : severity_of(value);
    } else if ((value = scan_prefix(rest, "section_type: ")) ||
               (value = scan_prefix(rest, "section type: "))) {
        judge_section(ctx, line, value);
    } else if (log->in_pcie_section && scan_prefix(rest, "device_id: ") &&
               scan_address(rest, address)) {
        name_device(ctx, &line, address);
    } else {
        return numbered; /* AMD's decoder of machine checks uses the same prefix */
    }
    return true;
}
