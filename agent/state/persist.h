/* STATE/findings: the open findings and the marks, so that a restart forgets no fault. */
#ifndef AGENT_STATE_PERSIST_H
#define AGENT_STATE_PERSIST_H

#include "common/error.h"
#include "proto/slice.h"

enum { PERSIST_VERSION = 1 };

/* Needs the folder's lock. `boot` is the kernel's boot ID; null for the one that was saved. A
 * damaged file is set aside. Fails if it is unreadable, or of a later version. */
bool persist_load(const char *dir, const char *boot, struct error *err);

/* Whether there was a file to load. */
bool persist_found(void);

/* Adds what such a file's text has to what is known already. Takes what it can, and returns
 * whether the text was whole. */
bool persist_take(char *text);

/* From now on the file is in `dir`, and each new text also goes to `share`, unless that is null. */
void persist_continue(const char *dir, void (*share)(struct slice text));

/* Notes that something has changed, and writes a newline to the descriptor given to persist_notify.
 */
void persist_touch(void);
void persist_notify(int fd);

/* Writes the file if something has changed. It may block, so it is not for the tick. */
bool persist_store(struct error *err);

#endif
