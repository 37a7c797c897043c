/* Listening sockets. */
#ifndef TRAINER_HTTP_LISTEN_H
#define TRAINER_HTTP_LISTEN_H

#include "common/error.h"
#include "common/text.h"

/* Returns the socket, or -1. A port of 0 is replaced by the free one that was chosen. */
int listen_on(struct endpoint *endpoint, struct error *err);

#endif
