/* The kernel's messages that Picket knows, as data. */
#ifndef AGENT_RULES_MESSAGE_TABLE_H
#define AGENT_RULES_MESSAGE_TABLE_H

#include "agent/state/rule_table.h"

enum message_action {
    MESSAGE_IGNORE,
    MESSAGE_JOB, /* a warning, and the job's fault */
    MESSAGE_WARNING,
    MESSAGE_CRITICAL,
    MESSAGE_NOT_OURS, /* a warning, for what may lie outside the node */
    MESSAGE_MENDS,    /* closes the finding */
    MESSAGE_TRENDS,   /* a corrected error, which warns once it comes fast */
    MESSAGE_REPEATS,  /* a warning, and critical if it comes again */
    MESSAGE_BANK,     /* critical or a trend, by the status of the machine-check bank */
    MESSAGE_OOPS,     /* a warning, for the module that a later line names */
};

/* Codes, which tell two findings of one rule and device apart. */
enum { CODE_OF_A_JOB = 1, CODE_FROM_THE_LOG = 1, CODE_NFS = 0, CODE_LUSTRE = 1 };

struct message_row {
    const char *pattern; /* see message_pattern.h */
    enum message_action action;
    enum rule rule;
    const char *source; /* the file that prints it, and its version */
    uint32_t code;
};

/* The first row that fits counts. */
struct message_table {
    const struct message_row *rows;
    size_t count;
};

enum { MESSAGE_MOST_ROWS = 160 }; /* of Picket's own */

extern const struct message_table kernel_messages;

#endif
