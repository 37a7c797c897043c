/* The rule for reports from libpicket-guard. Any user can send one, so it only ever warns, and
 * names the sender that the kernel gives. */
#ifndef AGENT_RULES_GUARD_H
#define AGENT_RULES_GUARD_H

#include "agent/rules/rules.h"

/* Raises a finding, unless the text is no report or the user is over the rate. For one thread. */
void guard_judge(struct rule_context ctx, const char *text, uint32_t user, uint32_t process);

#endif
