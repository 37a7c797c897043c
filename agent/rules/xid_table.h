/* What each of NVIDIA's Xid and SXid codes means, as data. */
#ifndef AGENT_RULES_XID_TABLE_H
#define AGENT_RULES_XID_TABLE_H

#include <stdint.h>

enum xid_action { XID_IGNORE, XID_JOB, XID_WARNING, XID_CRITICAL, XID_BY_DETAIL };

struct xid_row {
    uint16_t first, last;
    enum xid_action action;
    const char *meaning;
    const char *source; /* with its version */
    const char *remedy; /* null for the rule's own */
};

/* Each has a last row for the codes that it does not know. */
const struct xid_row *xid_find(uint32_t code);
const struct xid_row *sxid_find(uint32_t code);

#endif
