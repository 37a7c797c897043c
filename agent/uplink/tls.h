/* A TLS 1.2 connection to a server whose key is known. No authority and no clock is consulted, so
 * it works on a node that boots in 1970. */
#ifndef AGENT_UPLINK_TLS_H
#define AGENT_UPLINK_TLS_H

#include <bearssl.h>

#include "common/error.h"
#include "common/text.h"
#include "proto/wire.h"

struct tls {
    struct endpoint server;
    uint8_t keys[2][WIRE_KEY_BYTES]; /* they differ while the trainer changes its key */
    bool second;                     /* is the one to try first */
    int fd;                          /* -1 while closed */
    int64_t deadline_ms;             /* on the steady clock, for every call below */
    int error;                       /* errno from the socket; 0 if the peer closed it */
    br_ssl_client_context client;
    br_x509_knownkey_context pin;
    br_sslio_context io;
    uint8_t buffer[BR_SSL_BUFSIZE_MONO];
};

/* Succeeds only once the server has proved that it holds the key. */
bool tls_connect(struct tls *tls, struct error *err);
void tls_close(struct tls *tls);

/* What is written goes out with the next read. */
bool tls_write(struct tls *tls, const void *bytes, size_t size, struct error *err);
bool tls_read(struct tls *tls, void *bytes, size_t size, struct error *err);

#endif
