/* Runs another program. */
#ifndef TRAINER_UTIL_SUBPROCESS_H
#define TRAINER_UTIL_SUBPROCESS_H

#include "common/files.h"
#include "trainer/util/call_result.h"

/* From the PATH, with no shell. If `output` is not null, the caller frees that. */
enum call_result subprocess_run(const char *const *argv, const char *input, struct blob *output,
                                struct error *err);

#endif
