/* Whether the trainer is stopping, for work that takes long. Any thread may call these. */
#ifndef TRAINER_UTIL_SHUTDOWN_H
#define TRAINER_UTIL_SHUTDOWN_H

#include <stdbool.h>

void shutdown_request(void);
bool shutdown_requested(void);

#endif
