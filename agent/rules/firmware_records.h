/* The records of hardware errors that the firmware hands over through APEI. Each takes many lines,
 * and has one or more sections. */
#ifndef AGENT_RULES_FIRMWARE_RECORDS_H
#define AGENT_RULES_FIRMWARE_RECORDS_H

#include "agent/rules/kernel_line.h"

/* Returns whether the line is part of one. */
bool firmware_record_judge(struct rule_context ctx, const struct kernel_line *line);

#endif
