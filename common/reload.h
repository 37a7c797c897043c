/* What both daemons do when they read their settings again. `first` is the table of options as it
 * was at the start, and `options` a new one like it. */
#ifndef COMMON_RELOAD_H
#define COMMON_RELOAD_H

#include "common/options.h"

/* The flags still win over the file. */
void reload_repeat_flags(struct option *options, const struct option *first);

/* Names each key that has changed since the start, and is not in force. */
void reload_log_done(const struct option *options, const struct option *first,
                     bool (*needs_restart)(const char *flag));

void reload_log_refusal(const struct error *err);

#endif
