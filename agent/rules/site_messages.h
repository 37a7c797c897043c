/* A site's own rows for the table of kernel messages. Each line of its file is ACTION PATTERN. */
#ifndef AGENT_RULES_SITE_MESSAGES_H
#define AGENT_RULES_SITE_MESSAGES_H

#include "agent/rules/message_table.h"

/* Returns one block from malloc, or null. `path` is for messages. */
struct message_table *site_messages_parse(const char *text, size_t size, const char *path,
                                          struct error *err);

#endif
