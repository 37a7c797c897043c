/* What a block device's name says of it. */
#ifndef AGENT_RULES_DISKS_H
#define AGENT_RULES_DISKS_H

#include "agent/rules/kernel_line.h"

/* A loop device holds an image, which any job may bring. */
bool disk_is_image(const char *name);

/* Whether an I/O error on that device is worth a finding of its own. It is not on an image or a
 * drive without a medium, nor if the drive or its file system has a finding already. */
bool disk_error_is_news(struct rule_context ctx, const struct kernel_line *line, const char *name);

#endif
