/* What the kernel's messages mean for the node. For one thread. */
#ifndef AGENT_RULES_KERNEL_LOG_H
#define AGENT_RULES_KERNEL_LOG_H

#include "agent/rules/kernel_line.h"

/* Returns whether it tells of trouble. */
bool kernel_log_judge(struct rule_context ctx, const struct kernel_line *line);

/* No more lines are waiting, so a record of several is judged by what has come of it. */
void kernel_log_pause(struct rule_context ctx);

#endif
