/* Listening sockets. */
#ifndef TRAINER_SERVER_LISTEN_H
#define TRAINER_SERVER_LISTEN_H

#include "model_rt/fault.h"
#include "proto/host/text.h"

/* Returns the socket, or -1. A port of 0 is replaced by the free one that was chosen. */
int listen_on(struct endpoint *endpoint, struct fault *why);

#endif
