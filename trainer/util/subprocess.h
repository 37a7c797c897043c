/* Calls on the world outside. Each gives up after 30 seconds, or when the trainer stops. */
#ifndef TRAINER_UTIL_SUBPROCESS_H
#define TRAINER_UTIL_SUBPROCESS_H

#include "common/files.h"

enum call_result {
    CALL_DONE,
    CALL_UNREACHED, /* worth trying for as long as it takes */
    CALL_REFUSED,   /* perhaps because of what it carried */
};

/* `name` stands for the URL in messages, since that may hold a secret. */
enum call_result http_post(const char *name, const char *url, const char *json, struct error *err);

/* Runs a program from the PATH, with no shell. If `output` is not null, the caller frees that. */
enum call_result subprocess_run(const char *const *argv, const char *input, struct blob *output,
                                struct error *err);

#endif
