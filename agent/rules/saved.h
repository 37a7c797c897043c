/* STATE/findings: the open findings and the marks, so that a restart forgets no fault. */
#ifndef AGENT_RULES_SAVED_H
#define AGENT_RULES_SAVED_H

#include "model_rt/fault.h"

enum { SAVED_VERSION = 1 };

/* Needs the folder's lock. `boot` is the kernel's boot ID; null for the one that was saved. A
 * damaged file is set aside. Fails if it is unreadable, or of a later version. */
bool saved_load(const char *dir, const char *boot, struct fault *why);

/* The lines after the heading. Takes what it can, and returns whether they were whole. */
bool saved_take(char *text, bool rebooted);

/* Notes that something has changed, and writes a newline to the descriptor given to saved_notify.
 */
void saved_touch(void);
void saved_notify(int fd);

/* Writes the file if something has changed. It may block, so it is not for the tick. */
bool saved_store(struct fault *why);

#endif
