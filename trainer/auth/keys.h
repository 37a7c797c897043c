/* The trainer's keys: one for TLS, and another that signs models. */
#ifndef TRAINER_AUTH_KEYS_H
#define TRAINER_AUTH_KEYS_H

#include <gnutls/abstract.h>

#include "common/files.h"
#include "proto/wire.h"

#define KEYS_TLS_KEY "tls.key"
#define KEYS_TLS_CERTIFICATE "tls.crt"
#define KEYS_MODEL_KEY "model.key"
#define KEYS_NEXT_TLS_KEY "tls.key.next"
#define KEYS_NEXT_TLS_CERTIFICATE "tls.crt.next"

enum { KEYS_MAX_FILE_BYTES = 64 << 10 };

/* What an agent needs of them, in hexadecimal. */
struct agent_keys {
    char trainer_key[2 * WIRE_KEY_BYTES + 1], model_key[2 * WIRE_KEY_BYTES + 1];
};

/* `host` goes into the certificate, for tools such as curl; agents look only at the key. */
bool keys_create(const char *dir, const char *host, struct agent_keys *keys, struct error *err);

/* The TLS key that a rotation will change to, with a certificate for the same host. */
bool keys_create_next(const char *dir, struct error *err);

bool keys_read_public(const char *dir, const char *name, uint8_t point[WIRE_KEY_BYTES],
                      struct error *err);

struct signature {
    uint8_t bytes[72];
    size_t size;
};

/* Null on failure. Free it with gnutls_privkey_deinit. */
gnutls_privkey_t keys_load_signer(const char *dir, struct error *err);
bool keys_sign(gnutls_privkey_t signer, const void *bytes, size_t size, struct signature *signature,
               struct error *err);

#endif
