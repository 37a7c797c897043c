/* What NVIDIA's Xid errors mean for the node. */
#ifndef AGENT_RULES_XID_H
#define AGENT_RULES_XID_H

#include "agent/rules/kernel_line.h"

enum { XID_OFF_THE_BUS = 79 };

/* The key `xid`: a list of CODE:ACTION, or null. */
bool xid_check_overrides(const char *list, struct error *err);

/* `evidence` has the device and the code. `detail` is the rest of the kernel's line, or empty. */
void xid_judge(struct rule_context ctx, struct evidence evidence, const char *detail);

/* Returns whether the line is an Xid, an SXid, or the word that a GPU has fallen off the bus. */
bool xid_judge_line(struct rule_context ctx, const struct kernel_line *line);

#endif
