/* Configuration files, in INI. */
#ifndef COMMON_CONFIG_H
#define COMMON_CONFIG_H

#include "common/options.h"

/* Sets the options that were not given as flags. Text values point into the returned buffer, which
 * the caller frees. Null on failure. */
char *config_load(struct option *options, const char *path, struct error *err);

#endif
