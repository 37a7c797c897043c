/* What NVIDIA's Xid errors mean for the node. */
#ifndef AGENT_RULES_XID_H
#define AGENT_RULES_XID_H

#include "agent/state/findings.h"

enum { XID_OFF_THE_BUS = 79 };

/* Keeps `list`, whose items are CODE:ACTION. */
bool xid_override(const char *list, struct error *err);

/* `evidence` has the device and the code. `detail` is the rest of the kernel's line, or empty. */
void xid_judge(struct evidence evidence, const char *detail);

#endif
