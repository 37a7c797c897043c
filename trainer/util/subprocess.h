/* Calls on the world outside. Each gives up after 30 seconds, or when the trainer stops. */
#ifndef TRAINER_UTIL_SUBPROCESS_H
#define TRAINER_UTIL_SUBPROCESS_H

#include "common/files.h"

enum errand {
    ERRAND_DONE,
    ERRAND_UNREACHED, /* worth trying for as long as it takes */
    ERRAND_REFUSED,   /* perhaps because of what it carried */
};

/* `name` stands for the URL in messages, since that may hold a secret. */
enum errand errand_post(const char *name, const char *url, const char *json, struct fault *why);

/* Runs a program from the PATH, with no shell. If `output` is not null, the caller frees that. */
enum errand errand_run(const char *const *argv, const char *input, struct blob *output,
                       struct fault *why);

#endif
