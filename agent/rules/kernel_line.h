/* One line of the kernel's log, and how it becomes a finding. */
#ifndef AGENT_RULES_KERNEL_LINE_H
#define AGENT_RULES_KERNEL_LINE_H

#include "agent/rules/rules.h"

struct kernel_line {
    const char *text;
    int64_t age_ms; /* 0 for a fresh one */
    bool at_boot;   /* the kernel logged it as it started, before any agent was reading */

    /* Optional: whether that disk, such as sdb, takes removable media. */
    bool (*is_removable)(void *context, const char *disk);
    void *context;
};

/* Raises a finding that quotes the line. What lay in the processors' and the firmware's registers
 * at the boot is old news, and only warns. */
void kernel_line_raise(struct rule_context ctx, const struct kernel_line *line,
                       struct evidence evidence);

/* The same for a corrected error, once such come fast. */
void kernel_line_count(struct rule_context ctx, const struct kernel_line *line,
                       struct evidence evidence, struct timed_trend *trend);

/* Keeps a warning back until a later line has named its device. Releasing raises it, if there is
 * one; `device` may be null. */
void kernel_line_hold(struct rule_context ctx, const struct kernel_line *line, enum rule rule);
void kernel_line_release(struct rule_context ctx, const char *device);

#endif
