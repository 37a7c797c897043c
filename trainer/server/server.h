/* HTTPS for agents, on one thread of its own. */
#ifndef TRAINER_SERVER_SERVER_H
#define TRAINER_SERVER_SERVER_H

#include "proto/host/text.h"
#include "trainer/store/store.h"

/* Starts zeroed. */
struct server {
    struct MHD_Daemon *daemon;
    struct store store;
    struct blob key, certificate, token_file;
    const char *token;
    double training_share;
    int64_t refusals_since_ms;
    unsigned refusals;
};

/* Call server_stop afterwards, also after a failure. */
bool server_start(struct server *server, const char *dir, struct endpoint *endpoint,
                  double training_share, struct fault *why);
void server_stop(struct server *server);

#endif
