/* What the kernel's messages mean for the node. */
#ifndef AGENT_RULES_KERNEL_LOG_H
#define AGENT_RULES_KERNEL_LOG_H

#include "agent/rules/rules.h"

/* `age_ms` is 0 for a fresh message. Returns whether it tells of trouble. For one thread. */
bool kernel_log_judge(struct rule_context ctx, const char *message, int64_t age_ms);

#endif
